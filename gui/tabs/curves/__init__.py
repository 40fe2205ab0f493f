"""The curves tab."""
