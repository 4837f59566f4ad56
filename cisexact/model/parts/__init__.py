"""A model's parts are held as they were written, and evaluated into checked numbers. Start with `definition`."""
