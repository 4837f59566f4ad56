"""These commands prove or refute a claim."""
