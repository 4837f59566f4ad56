"""The init command writes a commented starter model."""

import shlex
from pathlib import Path

import click

from cisexact.cli import options
from cisexact.cli.streams import save, say
from cisexact.errors import InputError
from cisexact.model.catalog import init


@click.command("init")
@click.option(
    "--out", type=options.MODEL_OUTPUT, default="-", help="The .toml file to write.  [default: standard output]"
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(out: Path, force: bool) -> None:
    """Write a commented starter model."""
    to_file = out != Path("-")
    if to_file and out.suffix.lower() != ".toml":
        raise InputError(f"--out is {str(out)!r}, but the starter is TOML. Give a name that ends in .toml.")
    save(out, init(), overwrite=force)
    if to_file:
        say(f"Wrote {out}. Next: cisexact variance {shlex.quote(str(out))}\n")
