"""A result written to a folder: JSON for programs, CSVs for spreadsheets, and one page for people."""

from sqtui.reports.folder import prepare_folder, write_report

__all__ = ["prepare_folder", "write_report"]
