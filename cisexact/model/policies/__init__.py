"""A policy that is given as an array, a function or a greedy rule becomes a table. Start with `reading`."""
