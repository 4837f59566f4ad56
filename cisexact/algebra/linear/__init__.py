"""Sparse linear systems, and the kernels that raise them to a power."""
