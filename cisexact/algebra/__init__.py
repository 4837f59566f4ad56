"""This package does exact arithmetic on numbers, expressions and linear recurrences. Nothing here knows of MDPs.

Start with `numbers.exact`, which defines the values that every layer computes with.
"""
