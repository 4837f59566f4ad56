"""This package searches for the smallest model in which something is true. Start at `search`."""
