"""This package computes exactly with fractions, rational functions, polynomials and roots. Start with `exact`."""
