"""These commands draw."""
