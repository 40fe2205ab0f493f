"""Files that ship with the program: samples, icons, translations and templates."""
