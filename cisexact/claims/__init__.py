"""Statements and theorems, and the ways to check, prove and refute them."""
