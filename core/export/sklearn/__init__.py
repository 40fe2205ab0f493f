"""The scikit-learn export."""
