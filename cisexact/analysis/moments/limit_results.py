"""These results hold the limits that ``-T inf`` asks for. `cisexact.analysis.horizon.limits` computes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from flint import fmpq

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.figures import End
from cisexact.analysis.moments.table import FIELDS, ResultRow, ResultTable
from cisexact.analysis.setting import Unanswered
from cisexact.caching import cached_property

if TYPE_CHECKING:
    import sympy


ENCLOSED_FIELDS = ("mean", "variance", "mse")


def _in_sympy(field: str) -> "cached_property[sympy.Expr | None]":
    return cached_property(lambda self: self.ends[field].to_sympy(self.infinite_elsewhere and field == "variance"))


@dataclass(frozen=True, repr=False)
class Limit(ResultRow):
    """One estimator's moments as T → ∞, from `moments` with ``horizon="inf"``.

    Attributes
    ----------
    value, mean, bias, variance, mse : SymPy expression or None
        The limit, ``±oo``, or None if it is not known exactly. With parameters, each holds where ``valid_where`` and
        its entry in `holds_where` do.
    infinite_elsewhere : bool
        Whether the variance is proved infinite wherever `finite_where` fails.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.moments("infinite-variance", "IS", "inf").variance
    oo
    """

    estimator: str
    episodes: int
    ends: Mapping[str, End]
    infinite_elsewhere: bool = False
    valid_where: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    horizon = "oo"

    value = _in_sympy("value")
    mean = _in_sympy("mean")
    bias = _in_sympy("bias")
    variance = _in_sympy("variance")
    mse = _in_sympy("mse")

    @property
    def figures(self) -> Mapping[str, End]:
        return self.ends

    @property
    def enclosure(self) -> dict[str, Enclosure] | None:
        """Bounds on the mean, the variance and the MSE, if one of their limits is proved and not known exactly."""
        if not any(self.ends[field].enclosure for field in ENCLOSED_FIELDS):
            return None
        return {field: bounds for field in ENCLOSED_FIELDS if (bounds := _bounds(self.ends[field]))}

    @property
    def finite_where(self) -> tuple[str, ...] | None:
        """Inequalities under which the variance is finite and has its formula. None if it is ``oo``."""
        end = self.ends["variance"]
        return end.where if end.enclosure or (end.tendency and not end.tendency.infinite) else None

    @property
    def holds_where(self) -> dict[str, tuple[str, ...]]:
        return {field: end.where for field, end in self.ends.items() if end.where}

    @property
    def reasons(self) -> dict[str, str]:
        """Why each quantity that has no limit has none."""
        return {field: end.reason for field, end in self.ends.items() if end.reason}

    def to_dict(self) -> dict[str, Any]:
        found = super().to_dict()
        if enclosure := self.enclosure:
            found["enclosure"] = {
                field: one.to_dict() if (one := enclosure.get(field)) else None for field in ENCLOSED_FIELDS
            }
        if reasons := [f"{field}: {self.reasons[field]}" for field in FIELDS if field in self.reasons]:
            found["reason"] = "; ".join(reasons)
        if self.finite_where:
            found["finite_where"] = list(self.finite_where)
            found["elsewhere"] = "oo" if self.infinite_elsewhere else "undecided"
        if where := {field: list(self.ends[field].where) for field in FIELDS if self.ends[field].where}:
            found["holds_where"] = where
        return found


@dataclass(frozen=True, repr=False)
class Limits(ResultTable[Limit]):
    """Several estimators on one model as T → ∞, from `compare` with ``horizon="inf"``.

    ``estimators`` maps each name to its `Limit`, or to an `Unanswered`. Infinite limits come last in the ``ranking``.

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.compare("infinite-variance", "IS,ON", "inf").ranking
    (('ON',), ('IS',))
    """

    model_name: str
    episodes: int
    value_end: End
    estimators: Mapping[str, Limit | Unanswered]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    horizon = "oo"

    @property
    def value_figure(self) -> End:
        return self.value_end

    @cached_property
    def value(self) -> "sympy.Expr | None":
        """The limit of the target policy's value, in SymPy, or None."""
        return self.value_end.to_sympy()


def _bounds(end: End) -> Enclosure | None:
    if end.tendency is None or end.tendency.infinite or not isinstance(end.tendency.value, fmpq):
        return end.enclosure
    return Enclosure.exact(end.tendency.value)
