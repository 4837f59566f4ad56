"""Each estimator, defined once, and the names by which users ask for them."""
