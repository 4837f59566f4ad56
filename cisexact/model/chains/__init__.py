"""The Markov chains of the two policies: where they go, and their laws and values."""
