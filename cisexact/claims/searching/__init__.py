"""The search for the smallest model in which something is true."""
