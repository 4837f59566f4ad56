"""Exact variances for off-policy evaluation."""
