"""Metrics, thresholds, curves and confidence intervals from targets and probabilities."""
