"""Moments as sums over every trajectory."""
