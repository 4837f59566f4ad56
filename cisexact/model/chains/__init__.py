"""Each policy makes the model a Markov chain. This package finds where it goes, and its laws and values.

Start with `marginals`, which gives the law of the state at each step.
"""
