"""The local explanation tab."""
