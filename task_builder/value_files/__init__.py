"""The formats of value files, each read into rows of cells."""
