"""The parts of a model as it was written, and their evaluation into checked numbers."""
