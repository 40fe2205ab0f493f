"""The Qt user interface. It displays the results of `core` and passes user input to it."""
