"""``python -m cisexact`` is the ``cisexact`` command."""

from cisexact.cli import main

if __name__ == "__main__":
    main(prog_name="cisexact")
