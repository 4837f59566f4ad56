"""This package finds the closed forms, limits, orders and signs of sequences that obey linear recurrences.

Start with `sequence`.
"""
