"""The export formats, and the verification of an export against its model."""
