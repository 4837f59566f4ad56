"""A large model keeps its numbers in arrays of floats. Start with `array_model`."""
