"""Templates, and the ways in which one value can be spelled."""
