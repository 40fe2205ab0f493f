"""Applies a trained model to new data."""
