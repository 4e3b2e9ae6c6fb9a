"""Running strategies over history."""
