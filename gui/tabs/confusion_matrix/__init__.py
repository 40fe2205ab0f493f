"""The confusion matrix tab."""
