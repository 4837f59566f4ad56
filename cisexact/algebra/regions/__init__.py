"""This package finds the signs and minima of formulas on sets of parameter values. Start with `region`."""
