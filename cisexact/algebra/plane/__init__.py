"""A region of one or two parameters is cut exactly into the cells on which polynomials keep their signs.

Start with `cylinders`, which makes the cuts.
"""
