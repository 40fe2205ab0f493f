"""The data import step of the wizard."""
