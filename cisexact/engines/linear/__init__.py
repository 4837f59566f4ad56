"""Moments of estimators that are linear recurrences along the episode."""
