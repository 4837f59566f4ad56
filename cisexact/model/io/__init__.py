"""A model's parts are read from documents and files, and written to them. Start with `reader` and `writer`."""
