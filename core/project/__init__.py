"""The `Project` state, its run history, and the summaries derived from it."""
