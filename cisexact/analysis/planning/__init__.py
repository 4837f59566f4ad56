"""Which estimator, how many episodes and which behavior policy to use."""
