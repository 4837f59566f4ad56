"""These commands give a user a model to start from."""
