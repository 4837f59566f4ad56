"""This package writes a proof that a referee can check without cisexact, as a `script` or a `latex` document."""
