"""The importance tab."""
