"""This module defines an estimator, and the traits that tell the rest of the package what can be done with it.

No other part of the package asks for an estimator's name or identity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

from cisexact import budget
from cisexact.algebra.numbers.exact import Number
from cisexact.algebra.numbers.watching import called, is_users
from cisexact.errors import CisexactError, InputError
from cisexact.estimators.confirming import confirmed
from cisexact.estimators.episode import Episode
from cisexact.estimators.forms import Batch, Conditioning, Recurrence, Registers, Scaled, Step
from cisexact.estimators.settings import exact_setting, is_written
from cisexact.model.model import Model
from cisexact.model.parts.definition import TableName
from cisexact.model.parts.tables import Name, PolicyRole

TRUE_MARGINALS = "the true marginals"
NOT_STATED = "not stated"
_FORMS: dict[str, type] = {"recurrence": Recurrence, "scaled": Scaled, "conditioning": Conditioning, "batch": Batch}


@dataclass(frozen=True)
class Estimator:
    """An estimator of the target policy's value.

    Give any of ``definition``, ``recurrence`` and ``scaled``, which must then agree; or else exactly one of
    ``conditioning``, ``batch`` and ``prepare``. The arguments after those are traits. Each is optional: a promise
    that the package relies on without checking.

    Parameters
    ----------
    name : str
        Its name in results and statements.
    definition : callable, optional
        Its value on an `Episode`. This is summed over every path.
    recurrence : Recurrence, optional
        The same as a linear recurrence, which runs at any horizon and has formulas in T.
    policy : {"behavior", "target"}
        The policy that draws the episodes.
    scaled : Scaled, optional
        The same as the return times a function of a running statistic.
    conditioning, batch : optional
        See `conditional_is` and `Batch`.
    prepare : callable, optional
        ``prepare(model, horizon)`` returns the estimator for that model. The horizon is None when one estimator must
        serve all horizons; if none can, it raises `NoAnswerError`.
    unbiased : bool
        It is unbiased whenever the policy that draws the episodes covers the target.
    settles : bool
        Once the horizon is long enough for every episode to end, a longer one changes nothing.
    known_variance : callable, optional
        A quicker route to the variance of an estimator that is unbiased on this model.
    marginal_weight : callable, optional
        ``marginal_weight(t, state, action)`` is its stand-in for w_t, or None where it needs none.
    true_q_weights : callable, optional
        Given a model on which it is V_1(s_1) + Σ γ^(t-1) W_t (r_t + γV_{t+1} - Q_t) with the true Q, this returns the
        recurrence whose output after step t is γ^(t-1) W_t; and on other models None.
    unnormalized : Estimator, optional
        For a self-normalised batch in which what each weight multiplies has mean 0 given the past: the same without
        the normalisers. With coverage it has the same asymptotic variance, and the asymptotic bias is 0.
    jumps : bool
        Its formulas can jump where a target probability reaches 0.
    parameters : tuple of str
        The model's parameters that it reads. One that the model lacks is declared, in (0, inf).
    tables : tuple of str, optional
        Which of the model's tables ``prepare`` reads. By default it may read any.
    derivative : str, optional
        The parameter p, if it estimates dv/dp and not v. `gradient` sets this.
    needs : str or None
        For `advise`: what it uses beyond logged episodes and the two policies. None is nothing.

    Examples
    --------
    >>> import cisexact as cx
    >>> first = cx.Estimator("first", lambda episode: episode.ratios[0] * episode.rewards[0])
    >>> cx.moments("coin", first).mean
    3/4
    """

    name: str
    definition: Callable[[Episode], Number] | None = None
    recurrence: Recurrence | None = None
    _: KW_ONLY
    policy: PolicyRole = "behavior"
    scaled: Scaled | None = None
    conditioning: Conditioning | None = None
    batch: Batch | None = None
    prepare: Callable[[Model, int | None], Estimator] | None = None
    unbiased: bool = False
    settles: bool = False
    known_variance: Callable[[], Number] | None = None
    marginal_weight: Callable[[int, Name, Name], Number | None] | None = None
    true_q_weights: Callable[[Model], Recurrence | None] | None = None
    unnormalized: Estimator | None = None
    jumps: bool = False
    parameters: tuple[str, ...] = ()
    tables: tuple[TableName, ...] | None = None
    derivative: str | None = None
    needs: str | None = NOT_STATED

    def __post_init__(self) -> None:
        kinds = (self.definition or self.recurrence or self.scaled, self.conditioning, self.batch, self.prepare)
        if sum(kind is not None for kind in kinds) != 1:
            raise InputError(
                f"the estimator {self.name!r} needs a definition, a recurrence or both; "
                "or else exactly one of scaled, conditioning, batch and prepare"
            )
        for field, form in _FORMS.items():
            if not isinstance(given := getattr(self, field), form | None):
                raise InputError(f"the {field} of {self.name!r} is {given!r:.60}; expected a {form.__name__}")
        if self.policy not in ("behavior", "target") or (self.conditioning and self.policy != "behavior"):
            raise InputError(f"policy is {self.policy!r}; expected 'behavior', or 'target' if nothing is conditioned")

    @property
    def needs_positive_target(self) -> bool:
        """Whether its formulas can jump where a target probability reaches 0, as normalisers and long-run laws do."""
        return self.jumps or self.batch is not None or self.marginal_weight is not None

    def reads(self, table: TableName) -> bool:
        """Whether this table of the model can make a difference to it."""
        return self.prepare is not None and (self.tables is None or table in self.tables)

    def on(self, model: Model, horizon: int | None) -> Estimator:
        """The estimator that the engines run on this model: itself, unless it must be prepared or is a user's."""
        again = partial(self._prepared, horizon=horizon) if self.prepare and is_users(self.prepare) else None
        return confirmed(self._prepared(model, horizon), self.name, model, again)

    def _prepared(self, model: Model, horizon: int | None) -> Estimator:
        if self.recurrence and any(map(is_written, self.recurrence.start.values())):
            with blaming(self.name, lambda: "in its start values"):
                start = {name: exact_setting(value, model) for name, value in self.recurrence.start.items()}
            return replace(self, recurrence=replace(self.recurrence, start=start))
        if self.prepare is None:
            return self
        with blaming(self.name, lambda: "while it was prepared"):
            try:
                prepare = partial(called, self.prepare) if is_users(self.prepare) else self.prepare
                prepared = prepare(model, horizon)
            except AttributeError as error:
                if error.obj is model:
                    require_tables(model, self.name)
                raise
            if not isinstance(prepared, Estimator):
                raise TypeError(f"prepare returned {type(prepared).__name__}, not an Estimator")
            prepared = prepared._prepared(model, horizon)
        if prepared.derivative not in (None, self.derivative):  # Its bias would be measured against the wrong value.
            raise InputError(
                f"{self.name} is already a gradient once it is prepared, so it must say so: "
                f"give its Estimator derivative={prepared.derivative!r}"
            )
        return replace(
            prepared,
            name=self.name,
            policy="target" if self.policy == "target" else prepared.policy,
            unbiased=prepared.unbiased or self.unbiased,
            jumps=prepared.jumps or self.jumps,
            derivative=self.derivative,
            needs=prepared.needs if self.needs == NOT_STATED else self.needs,
        )


def require_tables(model: object, name: str, remedy: str = "write it as a Recurrence") -> None:
    """Refuse to prepare an estimator from a model that is kept in arrays."""
    if not isinstance(model, Model):
        reason = f"{name} is made from a model's exact tables, and a model of this size has only arrays"
        raise budget.refusal(reason, remedy, budget.SMALLER_MODEL)


def declared(model: Model, estimators: Iterable[Estimator]) -> Model:
    """The model with the parameters that the estimators read. Those that it lacks are free, in (0, inf)."""
    for name in (name for estimator in estimators for name in estimator.parameters):
        model = model.declare(name, "(0, inf)")
    return model


@contextmanager
def blaming(name: str, place: Callable[[], str]) -> Iterator[None]:
    """Report a failure inside an estimator's own function with its name, the place and the cause."""
    try:
        yield
    except CisexactError:
        raise
    except Exception as error:
        raise InputError(f"the estimator {name} failed {place()}: {type(error).__name__}: {error}") from error


def _add_reward(x: Registers, step: Step) -> Registers:
    return {"weight": x["weight"] * step.discount, "total": x["total"] + x["weight"] * step.reward}


def _return(episode: Episode) -> Number:
    return episode.discounted_return


_RECURRENCE = Recurrence({"weight": 1, "total": 0}, _add_reward, "total", flint=True)
RETURN = Estimator("ON", _return, _RECURRENCE, policy="target", unbiased=True, settles=True)
"""The return of the target policy. Its mean is the model's value, against which every bias is measured."""
