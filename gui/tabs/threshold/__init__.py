"""The threshold tab."""
