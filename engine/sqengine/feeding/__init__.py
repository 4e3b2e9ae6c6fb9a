"""Getting bars to live books, from a vendor, the synthetic market or a played file."""
