"""The cells of a decomposition that share a label are joined, and each union is described by a few signs.

Every polynomial that cuts the plane has one sign on each cell. So a list of conditions on them holds on whole cells,
and the samples tell exactly which.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import reduce
from operator import and_
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from cisexact.algebra.numbers.exact import RationalFunction, bit_size
from cisexact.algebra.plane.cylinders import Plane, SamplePoint
from cisexact.algebra.regions.conditions import Condition
from cisexact.progress import track

Label = TypeVar("Label", bound=Hashable)
_Allowed: TypeAlias = dict[int, frozenset[int]]
_SIGNS = frozenset({-1, 0, 1})


class Union(NamedTuple, Generic[Label]):
    """The points of the region that meet the ``conditions``. ``sample`` is in one of its largest cells."""

    label: Label
    conditions: tuple[Condition, ...]
    sample: SamplePoint


def unions(plane: Plane, label: Callable[[SamplePoint], Label]) -> list[Union[Label]]:
    """They do not overlap, and together they are the region."""
    while True:
        labels = plane.labelled(label)
        cuts = sorted(plane.cuts, key=lambda one: (bit_size(one), str(one)), reverse=True)
        signs = {one: tuple(plane.sign(cut, one) for cut in cuts) for one in track(labels, "Describing the cells")}
        if len(set(signs.values())) == len({(signs[one], labels[one]) for one in labels}):
            return list(_joined(labels, cuts, signs))
        # By Thom's lemma, the signs of enough derivatives tell any two cells apart.
        plane.cut(*(cut.derivative(int(cut.degrees()[1] > 0)) for cut in list(plane.cuts.values())))


def _joined(
    labels: Mapping[SamplePoint, Label],
    cuts: list[RationalFunction],
    signs: Mapping[SamplePoint, tuple[int | None, ...]],
) -> Iterator[Union[Label]]:
    """Take in cells with one label while their signs together admit no others, and then drop what is not needed."""
    having = [{s: {one for one in labels if signs[one][i] == s} for s in _SIGNS} for i in range(len(cuts))]

    def matching(allowed: _Allowed) -> set[SamplePoint]:
        return reduce(and_, (set().union(*(having[i][s] for s in some)) for i, some in allowed.items()), set(labels))

    def shortened(allowed: _Allowed, order: Iterable[int], free: set[SamplePoint]) -> _Allowed:
        for i in order:
            if matching(fewer := {k: some for k, some in allowed.items() if k != i}) <= free:
                allowed = fewer
        return allowed

    left = sorted(labels, key=lambda one: -one.dimension)
    while left:
        sample, *others = (one for one in left if labels[one] == labels[left[0]])
        free, allowed = {sample, *others}, {i: frozenset({s}) for i, s in enumerate(signs[sample]) if s is not None}
        for other in others:
            wider = {i: more for i, some in allowed.items() if (more := some | {signs[other][i] or 0}) != _SIGNS}
            allowed = wider if wider != allowed and matching(wider) <= free else allowed
        # The longest polynomials go first; or those in one parameter, most of which only mark where curves meet.
        orders = (list(allowed), sorted(allowed, key=lambda i: len(cuts[i].parameters)))
        allowed = min((shortened(allowed, order, free) for order in orders), key=len)
        taken = matching(allowed)
        left = [one for one in left if one not in taken]
        yield Union(labels[sample], tuple(Condition.having(cuts[i], allowed[i]) for i in reversed(allowed)), sample)
