"""A writer turns a `Document` into text. Each format has one module, which defines ``write(document) -> str``."""
