"""Exact numbers: fractions, rational functions, polynomials and their roots."""
