"""A throwaway sandbox with a synthetic market, rule books and scripted agents."""
