"""What an estimator is: a plain definition on one episode, a linear recurrence along it, or both."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from cisexact.errors import CisexactError, InputError
from cisexact.estimators.episode import Episode
from cisexact.model.tables import Name, PolicyRole


class Step(Protocol):
    """One transition, as a recurrence sees it.

    A terminal state keeps stepping until the horizon, with ``action`` None, ratio 1 and reward 0.
    A recurrence that reads neither ``t`` nor ``marginal_ratio`` is constant in time, and takes the fast routes.
    """

    @property
    def t(self) -> int: ...
    @property
    def state(self) -> Name: ...
    @property
    def action(self) -> Name | None: ...
    @property
    def next_state(self) -> Name: ...
    @property
    def reward(self) -> Any: ...
    @property
    def discount(self) -> Any: ...
    @property
    def target_probability(self) -> Any: ...
    @property
    def behavior_probability(self) -> Any: ...
    @property
    def ratio(self) -> Any: ...
    @property
    def marginal_ratio(self) -> Any: ...


Registers = Mapping[str, Any]


@dataclass(frozen=True)
class Recurrence:
    """Registers that start at ``start`` and change linearly at each step; the estimate is the last ``output``.

    ``update(x, step)`` returns the new values of the registers that change. It must be a pure function, and linear in
    ``x``: it may add registers and numbers, and multiply registers by anything made from ``step``.
    With ``flint`` the step's numbers are ``flint.fmpq``, which is faster than ``Fraction`` and does not mix with it.
    """

    start: Mapping[str, Any]
    update: Callable[[Registers, Step], Registers]
    output: str
    flint: bool = False

    def __post_init__(self) -> None:
        if self.output not in self.start:
            raise InputError(f"the output {self.output!r} is not among the registers in start: {list(self.start)}")


@dataclass(frozen=True)
class Estimator:
    """An estimator of the target policy's value.

    The ``paths`` engine sums ``definition`` over every episode; the ``recursion`` engine follows ``recurrence``.
    Episodes are drawn under ``policy``.
    """

    name: str
    definition: Callable[[Episode], Any] | None = None
    recurrence: Recurrence | None = None
    policy: PolicyRole = "behavior"

    def __post_init__(self) -> None:
        if self.definition is None and self.recurrence is None:
            raise InputError(f"the estimator {self.name!r} needs a definition, a recurrence or both")
        if self.policy not in ("behavior", "target"):
            raise InputError(f"policy is {self.policy!r}; expected 'behavior' or 'target'")


@contextmanager
def blaming(name: str, place: Callable[[], str]) -> Iterator[None]:
    """Report a failure inside an estimator's own function with its name, the place and the cause."""
    try:
        yield
    except CisexactError:
        raise
    except Exception as error:
        raise InputError(f"the estimator {name} failed {place()}: {type(error).__name__}: {error}") from error
