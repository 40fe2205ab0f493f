"""Reusable widgets shared by the pages of the main window."""
