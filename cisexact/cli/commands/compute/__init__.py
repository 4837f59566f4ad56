"""These commands compute a variance."""
