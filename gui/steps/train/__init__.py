"""The train step of the wizard."""
