"""This module finds the smallest model in which a statement is true, or a claim is violated."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from inspect import signature
from typing import Any

from cisexact.claims.claim import Sides
from cisexact.claims.proofs.proof import Proof
from cisexact.claims.proofs.prove import prove
from cisexact.claims.registry import ClaimLike, warn_of_unused
from cisexact.claims.searching.executors import submitting
from cisexact.claims.searching.goal import Goal
from cisexact.claims.searching.running import run_scan
from cisexact.claims.searching.scanning import Scan
from cisexact.claims.searching.shrinking import shrink as shrink_model
from cisexact.claims.searching.space import Space, read_numbers
from cisexact.deadline import timed
from cisexact.errors import InputError, warn_unused
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.result import Result

REWARDS, PROBABILITIES = "0,1", "1/2,1/3,2/3,1/4,3/4"

NOT_FOR_SHRINKING = (
    *("states", "actions", "horizon", "rewards", "probabilities", "random", "terminal", "discount"),
    *("jobs", "scheduler", "checkpoint"),
)
"""The options that describe a space or the work on it, and so have no effect beside ``shrink``."""

# A dropped hypothesis could not fail among the default numbers alone.
_MORE_REWARDS = {"nonnegative-rewards": ",-1", "bounded-rewards": ",2"}
_MORE_PROBABILITIES = {"coverage": ",0,1", "ergodic": ",0,1"}


@dataclass(frozen=True, repr=False)
class Search(Result):
    """What `search` found.

    Attributes
    ----------
    model : Model or None
        None if ``space`` holds none, apart from ``undecided`` models. After shrinking there is no space.
    examined : int
        The distinct models up to the one found.
    sides : tuple
        The comparisons on that model.

    Examples
    --------
    >>> import cisexact as cx
    >>> found = cx.search("Var(IS) < Var(PDIS)")
    >>> found.horizon, found.proof().verdict
    (2, 'proved')
    """

    goal: Goal
    model: Model | None
    examined: int
    space: Space | None = None
    undecided: int = 0
    sides: tuple[Sides, ...] = ()

    @property
    def found(self) -> bool:
        return self.model is not None

    @property
    def states(self) -> int | None:
        """Not counting terminal states."""
        return None if self.model is None else len(self.model.states) - len(self.model.terminal)

    @property
    def horizon(self) -> int | None:
        return None if self.model is None else self.model.horizon

    def proof(self) -> Proof:
        """The statement proved, or the claim disproved, on the model: what certificates and exports are made from."""
        if self.model is None or self.goal.claim is None:
            raise InputError("only a model that was found for a statement or a claim has a proof")
        return prove(self.model, self.goal.claim, self.horizon, timeout=None, episodes=self.goal.episodes_used)

    def _failed_test(self) -> str | None:
        return None if self.found else ".found"

    def to_dict(self) -> dict[str, Any]:
        return {
            "goal": self.goal.describe(),
            "episodes": self.goal.episodes_used,
            "found": self.found,
            "states": self.states,
            "horizon": self.horizon,
            "examined": self.examined,
            "undecided": self.undecided,
            "space": self.space and self.space.to_dict(),
            "sides": [one.to_dict() for one in self.sides],
            "model": self.model and self.model.to_dict(),
        }


@timed
def search(
    statement: str | Callable[[Model], object] | None = None,
    *,
    refute: ClaimLike | None = None,
    drop: str | Iterable[str] = (),
    shrink: ModelSource | None = None,
    estimators: Iterable[EstimatorLike] = (),
    states: int = 2,
    actions: int = 2,
    horizon: int = 3,
    rewards: object = None,
    probabilities: object = None,
    random: bool = False,
    terminal: bool = False,
    discount: object = 1,
    jobs: int = 1,
    scheduler: str | None = None,
    executor: Executor | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    episodes: int = 1,
    gradient: str | None = None,
    timeout: float | None = None,
) -> Search:
    """The first model in which a statement, or a function of the model, is true; or in which ``refute`` is violated.

    Models come by states, then horizon, then the simplest numbers, each once up to relabelling.

    Parameters
    ----------
    statement : str or callable, optional
        What should be true of the model.
    refute : str or Claim, optional
        A claim that should be violated instead, without the hypotheses whose IDs are in ``drop``.
    shrink : Model, optional
        A model that meets the goal. It is made smaller, and no space is searched.
    estimators : iterable of Estimator or callable
        Your own, which the statement may name.
    states, actions, horizon : int
        The most states and steps, and the actions in each state.
    rewards, probabilities, discount
        The numbers that models are made of.
    random, terminal : bool
        Whether an action may have two outcomes, and whether it may end the episode.
    jobs, scheduler, executor
        Local processes, the address of a Dask cluster, or your own executor. The answer is the same on each.
    checkpoint : path, optional
        A file that records progress, and from which the search resumes.
    episodes : int
        The episodes that each estimate uses.
    gradient : str, optional
        A name p. The statement is then about derivatives at p = 1, with μ + p(π - μ) as the target.
    timeout : float, optional
        Seconds after which `TimeLimitError` is raised.

    Returns
    -------
    Search

    Examples
    --------
    >>> import cisexact as cx
    >>> cx.search(refute="theorem-6").states
    1
    """
    given = dict(locals())
    wanted = statement if refute is None else refute
    if wanted is None or (statement is not None and refute is not None):
        raise InputError("give either a statement that should be true, or a claim to refute")
    dropped = (drop,) if isinstance(drop, str) else tuple(drop)
    goal = Goal(wanted, refute is not None, dropped, tuple(estimators), episodes, gradient)
    if goal.claim is not None:
        warn_of_unused([goal.claim], {}, episodes, gradient)
    if shrink is not None:
        if gradient is not None:
            raise InputError("shrinking replaces parameters by numbers, so it has no gradient. Drop one of the two")
        defaults = signature(search).parameters
        for name in (name for name in NOT_FOR_SHRINKING if str(given[name]) != str(defaults[name].default)):
            warn_unused(f"--{name}", "--shrink")
        model, examined = shrink_model(exact_model(shrink), goal)
        return Search(goal, _described(model, goal), examined, sides=goal.evidence(model) or ())
    rewards = _widened(REWARDS, _MORE_REWARDS, goal) if rewards is None else rewards
    probabilities = _widened(PROBABILITIES, _MORE_PROBABILITIES, goal) if probabilities is None else probabilities
    numbers = read_numbers("rewards", rewards), read_numbers("probabilities", probabilities)
    scan = Scan(
        Space(states, actions, horizon, *numbers, random, terminal, read_numbers("discount", [discount])[0]), goal
    )
    with submitting(scan, jobs, scheduler, executor) as submit:
        done = run_scan(scan, submit=submit, checkpoint=checkpoint)
    if done.hit is None:
        return Search(goal, None, done.examined, scan.space, done.undecided)
    model = scan.block(done.hit[0]).model(done.hit[1])
    if (sides := goal.evidence(model)) is None:  # A checkpoint may have been edited, or its predicate changed.
        raise InputError(f"the model recorded as found is not one in which {goal.describe()}. Delete the checkpoint")
    return Search(goal, _described(model, goal), done.examined, scan.space, done.undecided, sides)


def _widened(default: str, more: dict[str, str], goal: Goal) -> str:
    return default + "".join(more.get(hypothesis, "") for hypothesis in goal.drop)


def _described(model: Model, goal: Goal) -> Model:
    return Model.from_dict(
        {"description": f"A model in which {goal.describe()}."} | goal.directed(model).to_dict(), source="found"
    )
