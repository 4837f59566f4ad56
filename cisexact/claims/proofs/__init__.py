"""This package proves or refutes a claim at one model, over its parameters, or at every horizon. Start at `prove`."""
