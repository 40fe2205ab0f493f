"""Tree ensembles: their arrays, construction, editing and traversal."""
