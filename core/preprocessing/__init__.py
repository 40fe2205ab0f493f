"""Converts a `Table` to a `Dataset` with a `Recipe`, which can be applied again to new data."""
