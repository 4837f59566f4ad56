"""A proof in forms that a referee can check without this package: a script, and a document for pdflatex."""
