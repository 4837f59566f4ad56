"""This module builds the cases on which `assert_estimator` tries an estimator.

Tiny models are listed in full, and give the smallest failing episode. Seeded random models have nothing special about
them, so a fault that nobody thought of still shows. One long episode shows underflow.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from random import Random
from typing import NamedTuple

from cisexact.algebra.numbers.exact import ZERO, Number, to_python
from cisexact.analysis.auditing.subject import Dataset
from cisexact.estimators.episode import Episode
from cisexact.model.chains.marginals import state_laws
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice, Name, PolicyRole

PROBE_ACTIONS, PROBE_STEPS = 25, 250
LARGEST_BATCH = 5


class Case(NamedTuple):
    """A model, the size of its samples, and the fault that it was made for."""

    name: str
    model: Model
    episodes: int
    suspect: str


class _Shape(NamedTuple):
    """A random model's horizon and discount, the unit of its rewards and Q, and the least probability of each policy.

    In the state ``forced``, both policies are sure of one action.
    """

    horizon: int
    discount: str
    reward: Fraction = Fraction(1)
    target: Fraction | None = None
    behavior: Fraction | None = None
    ends: bool = True
    forced: str | None = None


# The products of ratios and rewards stay inside the range of float32.
_SHAPES = (
    _Shape(1, "7/8"),
    _Shape(3, "9/10"),
    _Shape(5, "1", ends=False),
    _Shape(8, "19/20"),
    _Shape(8, "1/2", ends=False),
    _Shape(4, "4/5", target=Fraction(0)),
    _Shape(7, "99/100", behavior=Fraction(1, 500)),
    _Shape(6, "3/4", target=Fraction(1, 1_000)),
    _Shape(2, "2/3", behavior=Fraction(1, 10**9)),
    _Shape(2, "1", target=Fraction(1, 10**9)),
    _Shape(5, "6/7", reward=Fraction(10**9)),
    _Shape(4, "9/10", reward=Fraction(1, 10**9)),
    _Shape(5, "4/5", reward=Fraction(-1), forced="u"),
    _Shape(4, "1/100", ends=False),
    _Shape(16, "29/30", ends=False),
)


def _model(horizon: int, moves: str, target: object = None, behavior: object = "uniform", **more: object) -> Model:
    """Each move is "state action next reward", and perhaps a probability. Q is 0 unless it is given."""
    keys = ("state", "action", "next", "reward", "probability")
    rows = [dict(zip(keys, move.split(), strict=False)) for move in moves.split(",")]
    policies = {"target": target or {"*": {"a": "3/4", "b": "1/4"}}, "behavior": behavior, "q_estimate": {"*": 0}}
    fields = {"horizon": horizon, "start": "s", "terminal": ["end"] * ("end" in moves), "transitions": rows}
    return Model.from_dict(fields | policies | more, source="battery")


def battery() -> tuple[Case, ...]:
    """The tiny cases of `assert_estimator`, smallest first. Each is small enough for `audit`.

    Returns
    -------
    tuple of Case
        Each has a ``name``, a ``model``, the number of ``episodes`` in a sample, and the fault that it is made for.

    Examples
    --------
    >>> import cisexact as cx
    >>> [case.name for case in cx.battery()[:3]]
    ['bandit', 'terminating', 'batch']
    """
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
        Case(
            "critic", _model(2, bandit, discount="1/2", q_estimate={"*": {"a": 2, "b": 3}}), 1, "a term in Q is wrong"
        ),
    )


def random_cases(longest: int, policy: PolicyRole) -> Iterator[tuple[Model, list[Dataset]]]:
    """Each random model with its samples, of at most so many steps. Extreme ratios are drawn the most."""
    for seed, shape in enumerate(_SHAPES):
        rng = Random(seed)
        model = _random_model(rng, shape._replace(horizon=min(shape.horizon, longest)))
        episodes = _episodes(rng, model, policy)
        yield model, [tuple(islice(episodes, size)) for size in (1, 1, 2, *range(1, LARGEST_BATCH + 1))]


def long_case() -> tuple[Model, Episode]:
    """On-policy, so every ratio is 1, while the product of the episode's probabilities is far below any float."""
    model = _model(PROBE_STEPS, ",".join(f"s a{i} s {i % 2}" for i in range(PROBE_ACTIONS)), "uniform")
    steps, chances = range(PROBE_STEPS), (Fraction(1, PROBE_ACTIONS),) * PROBE_STEPS
    states, actions = model.states[:1] * PROBE_STEPS, tuple(model.actions[t % PROBE_ACTIONS] for t in steps)
    rewards, one = tuple(Fraction(t % PROBE_ACTIONS % 2) for t in steps), Fraction(1)
    columns = states, actions, rewards, states, chances, chances
    return model, Episode(*columns, one, PROBE_STEPS, lambda *_: one, truncated=True)


def _random_model(rng: Random, shape: _Shape) -> Model:
    states, actions = ["s", "u", "v"], ["a", "b", "c", "d"][: rng.choice((3, 4))]

    def law(names: Sequence[str], least: Fraction | None = None) -> dict[str, Fraction]:
        rare = {} if least is None else {rng.choice(names): least}
        shares = dict(
            zip((name for name in names if name not in rare), rng.sample(range(2, 12), len(names)), strict=False)
        )
        return {
            name: Fraction(share, sum(shares.values())) * (1 - (least or 0)) for name, share in shares.items()
        } | rare

    # Q has one sign, so that V does not cancel, and floats can be held to their precision.
    values = iter(rng.sample(range(3, 40), len(states) * len(actions)))
    transitions = [
        {"state": state, "action": action, "next": following, "probability": chance}
        | {"reward": shape.reward * Fraction(rng.randint(-25, 40), 10)}
        for state in states
        for action in actions
        for following, chance in law([*rng.sample(states, 2), *["end"] * (shape.ends and rng.random() < 0.5)]).items()
    ]
    forced = {shape.forced: actions[-1]} if shape.forced else {}
    document = {
        "horizon": shape.horizon,
        "discount": shape.discount,
        "start": law(states),
        "terminal": ["end"] * any(row["next"] == "end" for row in transitions),
        "transitions": transitions,
        "target": {state: law(actions, shape.target) for state in states} | forced,
        "behavior": {state: law(actions, shape.behavior) for state in states} | forced,
        "q_estimate": {s: {action: shape.reward * Fraction(next(values), 10) for action in actions} for s in states},
    }
    return Model.from_dict(document, source="battery")


def _is_extreme(choice: Choice) -> bool:
    return bool(0 < min(map(to_python, (choice.target, choice.behavior))) < Fraction(1, 100))


def _episodes(rng: Random, model: Model, policy: PolicyRole) -> Iterator[Episode]:
    horizon, table = model.resolve_horizon(), model.table(1)
    laws = list(islice(zip(state_laws(model, "target"), state_laws(model, "behavior"), strict=True), horizon))

    def marginal_ratio(t: int, name: Name, action: Name | None) -> Number:
        state, (target, behavior) = model.states.index(name), laws[t - 1]
        (choice,) = (one for one in table[state] if action is None or model.actions[one.action] == action)
        return to_python(target.get(state, ZERO) * choice.target / (behavior[state] * choice.behavior))

    while True:
        state, steps = rng.choice(model.start)[0], list[tuple[object, ...]]()
        while len(steps) < horizon and state not in model.terminal:
            taken = [one for one in table[state] if one.probability(policy)]
            choice = rng.choice(taken + 2 * [one for one in taken if _is_extreme(one)])
            move = rng.choice(choice.outcomes)
            names = model.states[state], model.actions[choice.action], to_python(move.reward), model.states[move.next]
            steps.append((*names, to_python(choice.target), to_python(choice.behavior)))
            state = move.next
        states, actions, rewards, following, target, behavior = zip(*steps, strict=True)
        rest = to_python(model.discount), horizon, marginal_ratio, model.states[state]
        yield Episode(
            states, actions, rewards, following, target, behavior, *rest, truncated=state not in model.terminal
        )
