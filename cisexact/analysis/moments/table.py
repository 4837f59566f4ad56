"""Every comparison of estimators shares one table of results, whatever kind of number it holds."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from flint import fmpq

from cisexact.algebra.balls.enclosure import DecimalBound, Enclosure
from cisexact.algebra.numbers.exact import Exact
from cisexact.analysis.moments.figures import End, Figure, in_json, in_sympy
from cisexact.analysis.setting import Unanswered
from cisexact.caching import cached_property
from cisexact.result import Result

if TYPE_CHECKING:
    import sympy

FIELDS = ("mean", "bias", "variance", "mse")

Groups = tuple[tuple[str, ...], ...]


class ResultRow(Result):
    """One estimator's line of a table. A horizon or a number of episodes that is ``"oo"`` stands for the limit."""

    estimator: str
    horizon: int | str
    episodes: int | str
    valid_where: tuple[str, ...]
    notes: tuple[str, ...]

    COLUMNS: ClassVar[tuple[str, ...]] = FIELDS
    """The last is what estimators are ranked by."""

    @property
    @abstractmethod
    def figures(self) -> Mapping[str, Figure]:
        """The target policy's ``value``, each of `COLUMNS`, and any extras."""

    @property
    def error(self) -> Figure | None:
        """What it is ranked by, or None if it has no place in the ranking."""
        return self.figures[self.COLUMNS[-1]]

    def to_dict(self) -> dict[str, Any]:
        figures = {name: figure for name, figure in self.figures.items() if name != "value"}
        written: dict[int, object] = {}  # Without a bias the MSE is the variance, which may have millions of digits.
        for figure in figures.values():
            if id(figure) not in written:
                written[id(figure)] = in_json(figure)
        texts = {key: list(texts) for key in ("valid_where", "notes") if (texts := getattr(self, key))}
        return {name: written[id(figure)] for name, figure in figures.items()} | texts


Row = TypeVar("Row", bound=ResultRow)


class ResultTable(Result, Generic[Row]):
    """Several estimators on one model. ``rounding`` is the largest change made to a float when the model was read."""

    model_name: str
    horizon: int | str
    episodes: int | str
    estimators: Mapping[str, Row | Unanswered]
    valid_where: tuple[str, ...]
    warnings: tuple[str, ...]
    rounding: Exact

    COLUMNS: ClassVar[tuple[str, ...]] = FIELDS

    @property
    @abstractmethod
    def value_figure(self) -> Figure:
        """The value of the target policy."""

    @property
    def groups(self) -> Groups:
        """Each group's errors are proved to be below those of the next. There are none with free parameters."""
        return _grouped(self._spans or {})

    def is_tie(self, group: tuple[str, ...]) -> bool:
        """Whether the errors in one of `groups` are proved equal. Enclosures that overlap do not prove that."""
        return len(group) == 1 or all((self._spans or {})[name].exact for name in group)

    @property
    def ranking(self) -> Groups | None:
        """Groups of tied estimators by rising MSE, which is the variance if there is no bias.

        It is None with free parameters, and if enclosures leave the order open. An estimator that has only an enclosure
        among exact values is ranked if that is enough, and is left out otherwise.
        """
        if self._spans is None or all(map(self.is_tie, self.groups)):
            return None if self._spans is None else self.groups
        if isinstance(self.value_figure, Enclosure):
            return None
        return _grouped({name: span for name, span in self._spans.items() if span.exact})

    def to_dict(self) -> dict[str, Any]:
        value = self.value_figure
        return {
            "model": self.model_name,
            "horizon": self.horizon,
            "episodes": self.episodes,
            **({"arithmetic": "interval"} if isinstance(value, Enclosure) else {}),
            "value": in_json(value),
            **({"reason": f"value: {value.reason}"} if isinstance(value, End) and value.reason else {}),
            **({"holds_where": {"value": list(value.where)}} if isinstance(value, End) and value.where else {}),
            "estimators": {
                name: one.to_dict(*self.COLUMNS) if isinstance(one, Unanswered) else one.to_dict()
                for name, one in self.estimators.items()
            },
            "ranking": None if (ranking := self.ranking) is None else [list(tied) for tied in ranking],
            "valid_where": list(self.valid_where),
            "warnings": list(self.warnings),
            "rounding": str(self.rounding),
        }

    @cached_property
    def _spans(self) -> "dict[str, _Span] | None":
        errors = {
            name: (one.enclosure or {}).get("mse") if isinstance(one, Unanswered) else one.error
            for name, one in self.estimators.items()
        }
        known = {name: error for name, error in errors.items() if error is not None and not _is_unknown(error)}
        mixed = any(isinstance(_plain(error), Enclosure) for error in known.values())
        spans = {name: span for name, error in known.items() if (span := _span(error, mixed=mixed))}
        return spans if len(spans) == len(known) else None


def sympy_attribute(field: str, doc: str) -> "cached_property[sympy.Expr]":
    """A row's attribute that is one of its figures in SymPy, converted on first use. An enclosure stays as it is."""

    def convert(self: ResultRow) -> Any:
        figure = self.figures.get(field)
        return figure if figure is None or isinstance(figure, Enclosure | End) else in_sympy(figure)

    convert.__doc__ = doc
    return cached_property(convert)


class _Span(NamedTuple):
    """Where an error lies. Each end says first whether it is infinite."""

    lower: tuple[bool, fmpq | DecimalBound]
    upper: tuple[bool, fmpq | DecimalBound]
    exact: bool


def _is_unknown(figure: Figure) -> bool:
    return isinstance(figure, End) and figure.tendency is None and figure.enclosure is None


def _plain(figure: Figure) -> Figure | None:
    """A limit's number. It has none if it holds only for some values of the parameters."""
    if not isinstance(figure, End):
        return figure
    return figure.enclosure if figure.tendency is None else None if figure.where else figure.tendency.value


def _span(figure: Figure, *, mixed: bool) -> _Span | None:
    """None for what depends on a parameter."""
    number = _plain(figure)
    if isinstance(number, Enclosure):
        return _Span((False, number.lower), (False, number.upper), exact=False)
    if not isinstance(number, fmpq):
        return None
    infinite = isinstance(figure, End) and figure.tendency is not None and figure.tendency.infinite
    point = infinite, DecimalBound.of(number) if mixed else number
    return _Span(point, point, exact=True)


def _grouped(spans: Mapping[str, _Span]) -> Groups:
    groups: list[list[str]] = []
    for name in sorted(spans, key=lambda name: spans[name].lower):
        if not groups or all(spans[other].upper < spans[name].lower for other in groups[-1]):
            groups.append([])
        groups[-1].append(name)
    return tuple(map(tuple, groups))
