"""The MDP and its policies, checked when built, and the ways to read and write them."""
