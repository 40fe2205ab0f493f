"""The Excel export."""
