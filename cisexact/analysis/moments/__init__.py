"""This package computes the mean and the variance at one horizon. Start at `variance`."""
