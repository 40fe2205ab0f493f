"""The project file format."""
