"""Anyone's estimator, run on every episode."""
