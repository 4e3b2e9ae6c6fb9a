"""Auditing and exporting a journal, from its file alone."""
