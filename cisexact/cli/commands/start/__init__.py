"""These commands start a model."""
