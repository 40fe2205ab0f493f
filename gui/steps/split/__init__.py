"""The split step of the wizard."""
