"""Sequences that obey linear recurrences: closed forms, limits, orders and signs."""
