"""Readers that turn one file format each into a raw table of text cells."""
