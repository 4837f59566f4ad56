"""These views show how results depend on the horizon."""
