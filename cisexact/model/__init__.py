"""This package reads, checks and writes models, each of which is an MDP with its policies. Start with `model.py`.

Each of these imports only from those above it.

=============== ===========================================================================
parts/          A model as it was written, and its numbers at each step
io/             Documents and files, read into those parts and written from them
policies/       The other forms of a policy: arrays, functions and greedy rules
arrays/         `ArrayModel`, for models that are too large for fractions
changes.py      A definition with other parts or parameters
model.py        `Model`, the exact kind, which may have parameters
substitution.py The same model on a part of its parameters' values
chains/         What the policies make of a model: laws of the state, values and the long run
catalog/        The models that ship with the package
loading/        `load`, and the importers of arrays, tables and environments
=============== ===========================================================================
"""
