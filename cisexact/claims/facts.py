"""Claims ask `Facts` for a model's moments: at one horizon, as exact values or enclosures, or as sequences in T.

A claim is written once, against `Facts`. The kind of number that it gets back depends on the view that it is given, so
the same few lines are compared at a horizon, enclosed on a large model, and proved for every horizon.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence as Listed
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, cast

from flint import arb, fmpq

from cisexact import budget
from cisexact.algebra.balls.enclosure import DIGITS, Enclosure
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.numbers.exact import Exact, Number, RationalFunction
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.regions.branches import Assumptions, assume, recording
from cisexact.algebra.sequences.sequence import INDEX, Sequence
from cisexact.analysis.setting import positive_integer
from cisexact.caching import cached_property
from cisexact.claims.guarded import Guarded
from cisexact.claims.horizons import Horizons, Onward
from cisexact.claims.statement import HORIZON, VALUE, Statement
from cisexact.engines.normalized import linearized
from cisexact.engines.question import Engine, Memory, MomentSequences
from cisexact.engines.solver import Solver, moment_sequences
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence, Registers, Step
from cisexact.estimators.gradients.gradient import gradient, longest_that_counts, truth
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.model import Model

if TYPE_CHECKING:
    from cisexact.model.arrays.array_model import ArrayModel

Fact = TypeVar("Fact")

FIRST_HORIZONS = 20
"""When every horizon is asked for, this many are compared directly and shown."""


class Every(Enum):
    """The type of `EVERY`, which stands where a horizon would and asks for a whole sequence."""

    HORIZON = "every horizon"


EVERY = Every.HORIZON
Time: TypeAlias = int | Guarded
"""What a bound is given for T: a horizon, or the guarded sequence T, for which it gets guarded sequences back."""
When: TypeAlias = Time | Every

Quantity: TypeAlias = Number
"""An exact value, a `Sequence`, a `Guarded` ball or sequence, or a search's array. Only the first can be compared."""

MomentName: TypeAlias = Literal["mean", "variance"]


@dataclass
class _Shared:
    """What all the views of one model know."""

    memory: Memory = field(default_factory=Memory)
    estimators: list[Estimator] = field(default_factory=list)
    positive_target: bool = False
    conditions: set[str] = field(default_factory=set)
    assumptions: Assumptions = field(default_factory=Assumptions)


def step_sum(term: Callable[[Step], Quantity], factor: Exact) -> Estimator:
    """Σ factor^(t-1) term(step t), as an estimator. Its moments then come by every route that an estimator's do."""

    def update(x: Registers, step: Step) -> Registers:
        return {"scale": x["scale"] * factor, "total": x["total"] + x["scale"] * term(step)}

    return Estimator("the bound", recurrence=Recurrence({"scale": 1, "total": 0}, update, "total", flint=True))


class Facts:
    """One model at some horizons, and the estimates from ``episodes`` episodes of it.

    Values are FLINT fractions, or rational functions if parameters are free. ``facts.once(function, *arguments)`` is
    ``function(facts, *arguments)``, computed once for all claims. Exact values that are predicted to take more than
    ``patience`` seconds give way to enclosures, where those decide a comparison.

    Examples
    --------
    >>> import cisexact as cx
    >>> facts = cx.Facts(cx.load("coin"), [1, 2, 3])
    >>> print(facts.variance("SIS", 2), facts.value(3))
    9/8 9/4
    """

    EVERY = EVERY

    def __init__(
        self,
        model: Model | ArrayModel,
        horizons: Listed[int] | Onward,
        engine: Engine = "auto",
        episodes: int = 1,
        patience: float | None = None,
    ) -> None:
        self.any_model, self.engine, self.patience = model, engine, patience
        self.episodes = positive_integer("episodes", episodes)
        self.digits: int | None = None
        self._shared = _Shared()
        self._cover(horizons)

    @property
    def model(self) -> Model:
        """The model's exact numbers. A model that is kept in arrays has none, and raises `LimitError`."""
        if not isinstance(self.any_model, Model):
            count = len(self.any_model.transitions.state)
            raise budget.refusal(f"it needs exact values, and the model's {count:,} transitions allow only enclosures")
        return self.any_model

    @property
    def defers(self) -> bool:
        """Whether an exact value that gave way to an enclosure is to be computed later, if it is read."""
        return bool(self.patience) and isinstance(self.any_model, Model)

    @property
    def horizons(self) -> tuple[int, ...]:
        if not self._horizons:
            raise NoAnswerError("it reads the horizons that were asked for, and these have no end")
        return self._horizons

    @property
    def last(self) -> int:
        return self.horizons[-1]

    @property
    def endless(self) -> Facts:
        """A view for all horizons at once. It has no ``last``, so nothing can take the first few for all of them."""
        return self.once(Facts._without_end)

    @property
    def asked(self) -> Horizons:
        """The horizons as they were given. ``horizons`` has only the first few of an open range."""
        return Onward(self.onward) if self.onward else self.horizons

    def at(self, horizons: Listed[int] | Onward) -> Facts:
        """The same model at other horizons. What one view assumes of the parameters is recorded for both."""
        view = self._view(self.episodes, self.digits)
        view._cover(horizons)
        return view

    def only(self, needed: tuple[int, ...]) -> Facts:
        """A view that does the work for these horizons alone. A claim still sees them all, and so stays the same."""
        view = self._view(self.episodes, self.digits)
        view.needed, view._solver = needed, Solver(self.any_model, needed, self.engine)
        return view

    @property
    def single(self) -> Facts:
        """These facts for one episode."""
        return self if self.episodes == 1 else self.once(Facts._view, 1, self.digits)

    def enclosed(self, digits: int = DIGITS) -> Facts:
        """A view whose moments are guarded balls of about so many digits. Use it inside ``working_precision``."""
        return self.once(Facts._view, self.episodes, digits)

    def once(self, function: Callable[..., Fact], *arguments: Hashable) -> Fact:
        """``function(self, *arguments)``, computed once for this view."""
        return self._memory.once((function, arguments), lambda: function(self, *arguments))

    def per_model(self, function: Callable[..., Fact], *arguments: Hashable) -> Fact:
        """`once` for what depends on the model alone, and so serves every view."""
        return self._shared.memory.once((function, arguments), lambda: function(self, *arguments))

    @property
    def needs_positive_target(self) -> bool:
        """Whether a formula so far holds only where the target's probabilities are positive."""
        return self._shared.positive_target

    @property
    def conditions(self) -> set[str]:
        """What else the formulas so far need of the parameters, beyond the model's own conditions."""
        return self._shared.conditions

    @property
    def assumptions(self) -> Assumptions:
        """What users' functions have assumed so far, when they branched on a formula."""
        return self._shared.assumptions

    @property
    def estimators(self) -> list[Estimator]:
        """Those that have been asked about."""
        return self._shared.estimators

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Add the branches that users' functions take inside to `assumptions`."""
        with recording() if self.any_model.free_parameters else nullcontext() as branches:
            try:
                yield
            finally:
                if branches is not None:
                    self._shared.assumptions |= branches.assumptions

    def value(self, horizon: When) -> Quantity:
        """v, the target policy's expected return."""
        return self.mean(ON, horizon)

    def mean(self, estimator: EstimatorLike, horizon: When) -> Quantity:
        """The estimator's mean at a horizon or, given `EVERY`, as a sequence in T."""
        return self._moment("mean", estimator, horizon)

    def variance(self, estimator: EstimatorLike, horizon: When) -> Quantity:
        """The variance of one estimate, which reads ``episodes`` episodes. The horizon is as in `mean`."""
        return self._moment("variance", estimator, horizon)

    def bias(self, estimator: EstimatorLike, horizon: When) -> Quantity:
        """The mean less the value or, for a gradient, less the value's derivative."""
        return self.mean(estimator, horizon) - self._value(self._resolved(estimator).derivative, horizon)

    def mse(self, estimator: EstimatorLike, horizon: When) -> Quantity:
        """The mean squared error, which is the `variance` plus the squared `bias`."""
        return self.variance(estimator, horizon) + self.bias(estimator, horizon) ** 2

    def asymptotic_variance(self, estimator: EstimatorLike, horizon: When) -> Quantity:
        """The limit of n · Var as the number n of episodes grows."""
        chosen = self._resolved(estimator)
        memory = self._shared.memory
        self._shared.positive_target |= chosen.needs_positive_target
        return self.single.variance(memory.once((linearized, id(chosen)), lambda: linearized(chosen)), horizon)

    def expected_sum(self, term: Callable[[Step], Quantity], factor: Exact, horizon: When) -> Quantity:
        """Σ factor^(t-1) E_μ[term(step t)] over t ≤ T. The step's numbers are FLINT's, and terminal states step too."""
        return self.mean(self._shared.memory.once((term, factor), lambda: step_sum(term, factor)), horizon)

    def lifted(self, value: Exact) -> Quantity:
        """An exact value as this view's kind of number, so that a high power of it is no longer than the moments."""
        return Guarded(arb(value)) if self.digits and isinstance(value, fmpq) else value

    @property
    def discount(self) -> Exact:
        return self.any_model.discount

    def sides(
        self, statement: Statement, horizon: When, evaluator: Callable[..., Evaluator] = Evaluator
    ) -> list[tuple[Quantity, Quantity]]:
        """Both sides of each relation of the statement."""
        names: dict[str, object] = {**self.parameters, HORIZON: fmpq(horizon) if isinstance(horizon, int) else INDEX}
        if VALUE in statement.names:
            if VALUE in names:
                raise InputError(f"the model has a parameter named {VALUE!r}, which a statement reserves. Rename it")
            names[VALUE] = self._value(statement.gradient, horizon)
        elif not isinstance(horizon, int) and self.model.dynamics_depend_on_step:
            self.value(horizon)  # A closed form shows that every step is valid.
        names.setdefault(VALUE, None)  # Only to be suggested for a misspelling.
        return statement.sides(names, lambda kind, estimator: getattr(self, kind)(estimator, horizon), evaluator)

    def choose_largest(self, name: str, formulas: Listed[Exact]) -> Exact:
        """Refuses, since only a proof by cases can say which of several formulas in the parameters is the largest."""
        raise NoAnswerError(f"{name} is the largest of several formulas in the parameters")

    @cached_property
    def parameters(self) -> dict[str, Exact]:
        if not isinstance(model := self.any_model, Model):
            return {}
        free = model.free_parameters
        return {one.name: variable(one.name, free) if one.value is None else one.value for one in model.parameters}

    def __reduce__(self) -> tuple[type[Facts], tuple[object, ...]]:
        return Facts, (self.any_model, self.asked, self.engine, self.episodes, self.patience)

    def _cover(self, horizons: Listed[int] | Onward) -> None:
        self.onward = horizons.first if isinstance(horizons, Onward) else None
        if isinstance(horizons, Onward):
            end = horizons.first + FIRST_HORIZONS - 1
            horizons = range(horizons.first, max(horizons.first, min(end, self.any_model.last_step or end)) + 1)
        self._horizons = self.needed = tuple(horizons)
        self.any_model.resolve_horizon(self.last)
        self._solver = Solver(self.any_model, self.horizons, self.engine)
        self._memory = Memory()

    def _without_end(self) -> Facts:
        view = self._view(self.episodes, self.digits)
        view._horizons = ()
        return view

    def _view(self, episodes: int, digits: int | None) -> Facts:
        view = object.__new__(type(self))
        vars(view).update(vars(self), _memory=Memory(), episodes=episodes, digits=digits)
        return view

    def _resolved(self, estimator: EstimatorLike) -> Estimator:
        """The same object each time, since work is shared by identity."""

        def first_use() -> Estimator:
            self.estimators.append(resolve(estimator))
            return self.estimators[-1]

        memory = self._shared.memory
        return memory.once(
            (resolve, estimator if isinstance(estimator, str) else memory.identity(estimator)), first_use
        )

    def _value(self, derivative: str | None, horizon: When) -> Quantity:
        if derivative is None:
            return self.value(horizon)
        return self.mean(
            self._shared.memory.once((gradient, derivative), lambda: truth(gradient(ON, derivative))), horizon
        )

    def _moment(self, moment: MomentName, estimator: EstimatorLike, horizon: When) -> Quantity:
        chosen = self._resolved(estimator)
        with self.watching():
            if isinstance(horizon, Guarded):
                if horizon.value is not INDEX:
                    raise NoAnswerError("over all horizons a moment can be taken only at T itself")
                return Guarded(self._sequence(moment, chosen))
            if horizon is EVERY:
                return cast(Quantity, self._sequence(moment, chosen))
            if self.digits is None:
                return self._exact(moment, chosen, int(horizon))
            try:
                return Guarded(self._enclosure(moment, chosen, int(horizon)).ball())
            except (LimitError, NoAnswerError):
                if not isinstance(self.any_model, Model):
                    raise
                return self._exact(moment, chosen, int(horizon))

    def _enclosure(self, moment: MomentName, estimator: Estimator, horizon: int) -> Enclosure:
        digits = None if self.digits == DIGITS else self.digits  # By default the plan may prefer quicker floats.
        may_pool = estimator.batch or (estimator.prepare and self.episodes > 1)
        if moment == "mean" and not may_pool:
            return self._solver.enclosed_mean(estimator, horizon, digits)
        found = self._solver.enclosed(estimator, horizon, self.episodes, digits)
        return found.mean if moment == "mean" else found.variance

    def _exact(self, moment: MomentName, estimator: Estimator, horizon: int) -> Exact:
        found = self._solver.exact(estimator, horizon, self.episodes)
        value: Exact = getattr(found, moment)
        self._shared.positive_target |= found.needs_positive_target
        self.conditions.update(found.conditions)
        return value

    def _sequence(self, moment: MomentName, estimator: Estimator) -> Sequence:
        if self.episodes > 1 and self._pools(estimator):
            raise NoAnswerError(f"{estimator.name} on {self.episodes} episodes has no closed form in T")
        key = moment_sequences, id(estimator)
        found: MomentSequences = self._shared.memory.once(key, lambda: moment_sequences(self.model, estimator))
        self._shared.positive_target |= estimator.needs_positive_target
        nonzero = (one.value for one in found.conditions)  # Such as the base of a reward p^(-t).
        assume(Assumptions(tuple(value for value in nonzero if isinstance(value, RationalFunction))))
        return found.mean if moment == "mean" else found.variance * fmpq(1, self.episodes)

    def _pools(self, estimator: Estimator) -> bool:
        """Whether it is no average over the episodes. WDR and the gradient of WIS show that only once prepared."""
        longest = longest_that_counts(estimator, self.model, None) or 1
        return any(self._solver.prepared(estimator, steps).batch for steps in range(1, longest + 1))
