"""The variance as a function of the horizon: formulas, growth, rankings and limits."""
