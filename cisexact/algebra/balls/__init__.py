"""A number that is too long to keep exactly is held between certified bounds. Start with `enclosure`."""
