"""This package defines each estimator once, and the names by which users ask for them. Start with `estimator`."""
