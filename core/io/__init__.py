"""Table input and output: file formats, table detection, type inference and parsing."""
