"""Learners, which fit the models of `core.models`."""
