"""This engine finds moments as sums over every trajectory. Start with `enumeration`."""
