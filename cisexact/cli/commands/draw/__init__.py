"""These commands draw a model and its variances, as a picture or as an HTML report."""
