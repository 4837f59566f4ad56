"""Formulas in the horizon as a paper prints them. docs/methods/readable-formulas.md gives the method."""
