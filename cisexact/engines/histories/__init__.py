"""This engine finds moments by merging the histories that agree on a running statistic. Start with `merging`."""
