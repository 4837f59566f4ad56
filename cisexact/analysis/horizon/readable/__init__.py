"""This package writes formulas in the horizon as a paper prints them.

Start at `exact`. docs/methods/readable-formulas.md gives the method.
"""
