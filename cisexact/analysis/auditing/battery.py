"""Tiny models that each expose a fault that evaluation libraries have shipped, and one assertion over all of them."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from cisexact.analysis.auditing.audit import Difference, audit
from cisexact.analysis.auditing.subject import TOLERANCE, Inputs, Subject, agrees, reference_on
from cisexact.engines.paths.trajectories import Trajectory
from cisexact.errors import InputError, NoAnswerError
from cisexact.estimators.episode import Episode
from cisexact.estimators.registry import EstimatorLike, resolve
from cisexact.model.model import Model

PROBE_ACTIONS, PROBE_STEPS = 25, 250


class Case(NamedTuple):
    """A model, the size of its samples, and what an estimator that fails it has probably got wrong."""

    name: str
    model: Model
    episodes: int
    suspect: str


def _model(horizon: int, moves: str, target: Any = None, behavior: Any = "uniform", **more: Any) -> Model:
    """Each move is "state action next reward", and perhaps a probability. Q is 0, so DR is PDIS and DRL is SIS."""
    keys = ("state", "action", "next", "reward", "probability")
    rows = [dict(zip(keys, move.split(), strict=False)) for move in moves.split(",")]
    policies = {"target": target or {"*": {"a": "3/4", "b": "1/4"}}, "behavior": behavior, "q_estimate": {"*": 0}}
    fields = {"horizon": horizon, "start": "s", "terminal": ["end"] * ("end" in moves), "transitions": rows}
    return Model.from_dict(fields | policies | more, source="battery")


def battery() -> tuple[Case, ...]:
    """The enumerated cases, smallest first."""
    bandit, two_steps = "s a s 1, s b s 0", "s a u 1, s b u 1, u a end 0, u b end 0"
    uneven = _model(2, "s a end 1, s b u 2, u a end 3, u b end 5", behavior={"*": {"a": "1/3", "b": "2/3"}})
    mixing = "s a s 1 1/3, s a u -2 2/3, s b u 1/2, u a s 3, u b u 0 1/2, u b end 1 1/2"
    return (
        Case(
            "bandit", _model(1, bandit), 1, "the last step is dropped, or a ratio is left out or taken from logarithms"
        ),
        Case("terminating", _model(2, "s a end 1, s b end 0"), 1, "the reward on the terminating step is lost"),
        Case("batch", _model(1, "s a s 1, s b s 1", "uniform"), 2, "the batch is averaged twice, or not at all"),
        Case(
            "order", _model(2, two_steps, {"s": "a", "u": {"a": "1/4", "b": "3/4"}}), 1, "ratios meet the wrong rewards"
        ),
        Case("discount", _model(2, bandit, "uniform", discount="1/2"), 1, "the discount does not start at 1"),
        Case("lengths", uneven, 2, "padding carries a ratio other than 1, or short episodes count as 0"),
        Case(
            "mixing", _model(3, mixing, discount="9/10"), 1, "random or negative rewards, or the marginals, are wrong"
        ),
    )


def assert_estimator(
    estimator: Callable[[Any], Any],
    reference: EstimatorLike,
    *,
    inputs: Inputs = "episode",
    floats: bool = False,
    tolerance: float = TOLERANCE,
) -> None:
    """Raise ``AssertionError`` unless ``estimator`` equals ``reference`` on every sample of every case of `battery`,
    and on one long episode. The message has the smallest failing episode of each. The options are those of `audit`."""
    __tracebackhide__ = True
    if failures := list(_failures(estimator, reference, inputs, floats, tolerance)):
        name = getattr(estimator, "__name__", "the estimator")
        raise AssertionError("\n".join([f"{name} is not {resolve(reference).name}:", *failures]))


def _failures(
    estimator: Callable[[Any], Any], reference: EstimatorLike, inputs: Inputs, floats: bool, tolerance: float
) -> Iterator[str]:
    probe = _model(PROBE_STEPS, ",".join(f"s a{i} s {i % 2}" for i in range(PROBE_ACTIONS)), "uniform")
    subject, standard = Subject(estimator, probe, PROBE_STEPS, inputs, floats), resolve(reference)

    def on_case(case: Case) -> Difference | None:
        size = 1 if inputs == "episode" else case.episodes
        options: dict[str, Any] = {"episodes": size, "inputs": inputs, "floats": floats, "tolerance": tolerance}
        return audit(estimator, case.model, standard, **options).difference

    def on_probe(_: Case) -> Difference | None:
        episode = _long_episode(probe)
        found = subject([episode])
        wanted = reference_on(standard.on(probe, PROBE_STEPS), [Trajectory(episode, Fraction(1), Fraction(1))])([0])
        return None if agrees(found, wanted, tolerance) else Difference((episode,), found, wanted)

    long = Case("long", probe, 1, "products of probabilities underflow before they are divided")
    for case, run in (*((case, on_case) for case in battery()), (long, on_probe)):
        try:
            failure: object = run(case)
        except NoAnswerError as error:
            raise InputError(f"{standard.name} cannot be the reference on the case {case.name!r}: {error}") from None
        except InputError as error:
            if error.__cause__ is None:  # The call was wrong, not the estimator.
                raise
            failure = error
        if failure:
            yield f"- {case.name}: {failure}. Perhaps {case.suspect}."


def _long_episode(model: Model) -> Episode:
    """On-policy, so every ratio is 1, while the product of its probabilities is far below any float."""
    steps, chances = range(PROBE_STEPS), (Fraction(1, PROBE_ACTIONS),) * PROBE_STEPS
    states, actions = model.states[:1] * PROBE_STEPS, tuple(model.actions[t % PROBE_ACTIONS] for t in steps)
    rewards = tuple(Fraction(t % PROBE_ACTIONS % 2) for t in steps)
    return Episode(states, actions, rewards, states, chances, chances, Fraction(1), PROBE_STEPS, lambda *_: Fraction(1))
