"""Moments of estimators that depend on a running statistic, over merged histories."""
