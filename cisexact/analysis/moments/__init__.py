"""The mean and the variance at one horizon."""
