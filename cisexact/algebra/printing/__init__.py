"""Exact values as text and as LaTeX."""
