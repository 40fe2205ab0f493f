"""The clean step of the wizard."""
