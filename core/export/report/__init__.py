"""The content of the report."""
