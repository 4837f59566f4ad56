"""Derivatives of estimators in a parameter of the target policy."""
