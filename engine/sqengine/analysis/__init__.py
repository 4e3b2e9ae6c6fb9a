"""Figures drawn from what a book did."""
