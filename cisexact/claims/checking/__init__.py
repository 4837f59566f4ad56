"""These modules judge a list of claims on one model, as `check` and the pytest plugin do. Start at `check`."""
