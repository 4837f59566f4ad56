"""Sets of parameter values, and the signs and minima of formulas on them."""
