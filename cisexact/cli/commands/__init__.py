"""One module a command. Each is a thin layer over the library function of the same name."""
