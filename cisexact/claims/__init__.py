"""This package checks, proves and refutes statements and theorems about estimators. Start at `claim`."""
