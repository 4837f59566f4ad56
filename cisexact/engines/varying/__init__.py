"""This engine finds moments whose recursion changes with the step, because the estimator reads w_t or the true Q.

Start with `solving` for w_t, and with `true_values` for the true Q.
"""
