"""Models whose numbers are kept in arrays of floats."""
