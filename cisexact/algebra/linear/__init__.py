"""A linear system is a sparse matrix whose powers give a sequence, and a kernel is one way to compute them.

Start with `linear_system`. The kernels are in `powers`.
"""
