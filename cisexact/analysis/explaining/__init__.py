"""Why one estimator has less variance than another."""
