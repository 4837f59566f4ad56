"""Exact arithmetic, expressions and linear recurrences. Nothing here knows of MDPs."""
