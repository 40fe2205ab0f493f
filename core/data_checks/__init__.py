"""Data quality checks: identifiers, target leakage, duplicates and anomalous values."""
