"""Moments whose recursion changes with the step, because the estimator reads w_t or the true Q."""
