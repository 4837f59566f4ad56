"""These views show the list of trajectories, and the distribution of each estimator."""

from dataclasses import dataclass

from cisexact.algebra.numbers.exact import to_exact
from cisexact.analysis.explaining.paths import Paths
from cisexact.render.document import Document, Remark, Table, TableCell, Value
from cisexact.render.views.common import noted, title, validity_remarks
from cisexact.result import Result


@dataclass(frozen=True, repr=False)
class Distributions(Result):
    """The same paths, shown grouped by each estimator's value."""

    paths: Paths

    def to_dict(self) -> dict[str, object]:
        return self.paths.to_dict()


def paths(result: Paths) -> Document:
    rows = [
        [path.episode.describe(), *map(_cell, (path.probability, path.target_probability, *path.estimates.values()))]
        for path in result.paths
    ]
    on_policy = [name for name, policy in result.policies.items() if policy == "target"]
    document = Document(
        title(result.model_name, result.horizon),
        Table(["path", "behavior", "target", *result.policies], rows),
        Remark("A step is -action/reward->. Behavior and target are the path's probability under each policy."),
        *([Remark(f"Weigh {', '.join(on_policy)} by the target probability.")] if on_policy else []),
        *validity_remarks(result.valid_where),
        data=Table(["path", "probability", "target_probability", *result.policies], rows),
    )
    return noted(document, result.notes)


def distributions(grouped: Distributions) -> Document:
    result = grouped.paths
    rows = (
        [name, _cell(value, decimal=True), _cell(chance, decimal=True)]
        for name in result.policies
        for value, chance in result.distribution(name).items()
    )
    table = Table(["estimator", "value", "probability"], rows)
    return noted(
        Document(title(result.model_name, result.horizon), table, *validity_remarks(result.valid_where)), result.notes
    )


def _cell(number: object, decimal: bool = False) -> TableCell:
    return None if number is None else Value(to_exact(number), decimal)
