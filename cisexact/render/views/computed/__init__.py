"""These views show what was computed at one horizon."""
