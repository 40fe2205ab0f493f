"""Scripts that set up, translate and package the program."""
