"""These commands plan an experiment."""
