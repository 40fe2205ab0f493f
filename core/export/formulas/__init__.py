"""The formulas that the SQL and Excel exports share."""
