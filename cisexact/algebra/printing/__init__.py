"""This package writes exact values as text and as LaTeX. Start with `formatting`."""
