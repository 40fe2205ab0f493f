"""The result tabs, one module or package per tab."""
