"""The computation and user-visible text of Branchwise, independent of the GUI."""

__version__ = "0.2.0"
