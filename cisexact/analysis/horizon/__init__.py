"""This package finds variances' formulas, growth, rankings and limits in the horizon. Start at `formula`."""
