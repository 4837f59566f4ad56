"""This package tests anyone's estimator by running it on every episode. Start at `audit`."""
