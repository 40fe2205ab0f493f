"""Model training: class balancing, hyperparameter search, calibration and diagnostics."""
