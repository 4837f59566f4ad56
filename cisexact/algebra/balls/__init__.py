"""Certified bounds on numbers that are too long to keep exactly."""
