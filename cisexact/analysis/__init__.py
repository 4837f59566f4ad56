"""This package answers the questions that users ask, each with an immutable result. Start at `moments.variance`."""
