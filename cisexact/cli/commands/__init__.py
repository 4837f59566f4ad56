"""Each command has one module, which is a thin layer over the library function of the same name."""
