"""This package shows why one estimator has less variance than another. Start at `explain`."""
