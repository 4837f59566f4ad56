"""Reading and writing models: files, arrays and environments."""
