"""For callers that have not moved to `cisexact.budget` yet."""

INTERVAL_REMEDY = ", or get a certified enclosure of the mean and variance with --arithmetic interval"
