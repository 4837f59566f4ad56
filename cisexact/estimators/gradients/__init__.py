"""This package differentiates estimators in a parameter of the target policy. Start with `gradient`."""
