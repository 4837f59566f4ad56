"""The catalog command lists the built-in models, or prints one."""

import click

from cisexact.cli import options
from cisexact.cli.streams import show, write
from cisexact.errors import InputError
from cisexact.model.catalog import catalog
from cisexact.model.io.writer import document_text
from cisexact.model.loading import exact_model
from cisexact.render.views.catalog import Listing


@click.command("catalog")
@click.argument("name", required=False)
@options.format
def command(name: str | None, format: str) -> None:
    """List the built-in models, or print one as a file to edit."""
    if name is None:
        show(Listing(catalog()), format)
        return
    text = catalog(name)
    if format in ("csv", "latex"):
        raise InputError(f"a model cannot be written as {format}. Leave out --format for TOML, or use --format json.")
    write(document_text(exact_model(name).to_dict(), ".json") if format == "json" else text, data=True)
