"""Model inspection: tree rules, feature importance, partial dependence and Shapley values."""
