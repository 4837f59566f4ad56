"""This package says which estimator, how many episodes and which behavior policy to use. Start at `advice`."""
