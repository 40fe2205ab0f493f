"""Splits a dataset into training folds and a test set."""
