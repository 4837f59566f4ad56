"""Every result has JSON fields and a readable form in a terminal or a notebook, which its base class gives it."""

import sys
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from cisexact import display
from cisexact.algebra.expressions.symbolic import to_sympy
from cisexact.caching import cached_property

if TYPE_CHECKING:
    import sympy


class Result(ABC):
    """The base of the immutable answers. Subclasses are frozen dataclasses."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The JSON fields. Exact values are strings in SymPy's notation, which `cisexact.parse` reads back."""

    def render(self, format: str = "table") -> str:
        """The result as ``table``, ``json``, ``csv``, ``latex`` or ``html`` text."""
        return display.renderer(self, format)

    def __bool__(self) -> bool:
        """Always true, since programs test for a missing result. It warns where ``assert`` would hide a failure."""
        is_own = sys._getframe(1).f_globals.get("__name__", "").startswith("cisexact.")
        if not is_own and (test := self._failed_test()) is not None:
            warnings.warn(f"this {type(self).__name__} is true only as any object is. Test {test}.", stacklevel=2)
        return True

    def _failed_test(self) -> str | None:
        """For a verdict that is not a success, the attribute to test."""
        return None

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields: cached conversions are made again on use."""
        return {name: getattr(self, name) for name in getattr(self, "__dataclass_fields__", ())}


class GrowingTuple(tuple[Any, ...]):
    """The base of a frozen dataclass that is also the named tuple of its positional fields, like ``os.stat_result``.

    Programs unpack the parts of a result, so a field that is added later is keyword-only and stays out of the tuple.
    """

    __match_args__: ClassVar[tuple[str, ...]]
    __ne__ = object.__ne__  # A tuple's own would overlook the later fields.

    def __new__(cls, *values: object, **named: object) -> Self:
        rest = (named.get(name, getattr(cls, name, None)) for name in cls.__match_args__[len(values) :])
        return super().__new__(cls, (*values, *rest))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    @property
    def _fields(self) -> tuple[str, ...]:
        return self.__match_args__

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=True))

    def _replace(self, **changes: object) -> Self:
        return replace(self, **changes)  # type: ignore[type-var]


def as_sympy(field: str, doc: str) -> "cached_property[sympy.Expr]":
    """A result's attribute that is ``self.exact.<field>`` in SymPy, converted on first use."""

    def convert(self: Any) -> Any:
        value = getattr(self.exact, field)
        return None if value is None else to_sympy(value)

    convert.__doc__ = doc
    return cached_property(convert)
