"""This view lists the built-in models."""

from dataclasses import dataclass

from cisexact.model.catalog import CatalogEntry
from cisexact.render.document import Document, Table
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Listing(Result):
    models: tuple[CatalogEntry, ...]

    def to_dict(self) -> dict[str, object]:
        return {"models": [entry._asdict() for entry in self.models]}


def listing(result: Listing) -> Document:
    return Document(Table(CatalogEntry._fields, result.models))
