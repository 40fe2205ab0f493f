"""The partial dependence tab."""
