"""The claims on a model that is kept in arrays, against the same small model in exact values."""

import numpy as np
import pytest
from flint import fmpq

import cisexact as cx
from cisexact.claims.facts import Facts
from cisexact.claims.theorems.arrays import chain as chains
from cisexact.claims.theorems.quantities import chain_of, reward_terms
from support.claims import judged

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def in_both_forms(transitions, rewards, start, target, behavior, **more):
    """The model in exact values, and in arrays."""
    arguments = transitions, rewards, start, target, behavior
    exact = cx.from_arrays(*arguments, layout="SAS", horizon=3, **more)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cisexact.budget.EXACT_TRANSITIONS", 0)
        in_arrays = cx.from_arrays(*arguments, layout="SAS", horizon=3, **more)
    assert not isinstance(in_arrays, cx.Model)
    return exact, in_arrays


def random_in_both_forms(seed):
    """Sparse rows make many of them periodic or reducible. Some have terminal states, or rewards of both signs."""
    rng = np.random.default_rng(seed)
    size, fan = rng.integers(2, 5), rng.integers(1, 3)
    transitions = np.zeros((size, 2, size))
    for row in transitions.reshape(-1, size):
        np.add.at(row, rng.integers(size, size=fan), [1] if fan == 1 else [0.25, 0.75])
    rewards = rng.choice([0, 0, 0.5, 1, 1] + [-1] * (seed % 7 == 6), (size, 2))
    chances = rng.choice([0.2, 0.5, 0.5, 0.7] + [1] * (seed % 5 == 4), (2, size))
    target, behavior = np.stack([chances, 1 - chances], axis=2).round(1)
    terminal = [size - 1] * (seed % 6 == 5)
    start = np.eye(size)[0] if seed % 2 else np.eye(size)[:2].mean(axis=0)
    return in_both_forms(
        transitions, rewards, start, target, behavior, terminal=terminal, discount=rng.choice(["1", "9/10", "1/2"])
    )


def agree(exact, enclosed):
    if isinstance(enclosed, cx.Enclosure) and isinstance(exact, cx.Enclosure):
        return not (exact < enclosed or enclosed < exact)
    return exact in enclosed if isinstance(enclosed, cx.Enclosure) and isinstance(exact, fmpq) else True


def compared(models, claims=None):
    """The claims that stay undecided in arrays. Whatever is decided there must be as it is in exact values."""
    exact, found = (cx.check(model, claims).claims for model in models)
    for name, one in found.items():
        known = exact[name]
        pairs = [(one.outcome, known.outcome), *zip(one.hypotheses, known.hypotheses, strict=True)]
        assert all(None in (a.holds, b.holds) or a.holds == b.holds for a, b in pairs), name
        constants = known.outcome.constants
        assert all(agree(constants.get(key), value) for key, value in one.outcome.constants.items()), name
        if one.outcome.constants.get("T0") == constants.get("T0"):
            for a, b in zip(known.outcome.sides, one.outcome.sides, strict=False):
                assert agree(a.left, b.left), name
                assert agree(a.right, b.right), name
    return {name: one.reason for name, one in found.items() if one.verdict == "undecided"}


@pytest.mark.parametrize("seed", (0, 1, 4, 5, 6))
def test_random_models(seed):
    compared(random_in_both_forms(seed))


BANDIT = np.ones((1, 2, 1)), [[1, 0.5]], 0
LEAKY = np.array([[[1, 0], [0, 1]], [[0, 1], [0, 1]]]), [[0, 0], [1, 0]], 0
CYCLE = np.array([[[0, 1], [0, 1]], [[1, 0], [1, 0]]])
FORK = np.array([[[0, 1, 0], [0, 0, 1]], [[0, 1, 0], [0, 0, 1]], [[0, 0, 1]] * 2])
TWO_CLASSES = np.array([[[0, 1, 0], [0, 0, 1]], [[0, 1, 0]] * 2, [[0, 0, 1]] * 2]), [[0, 0], [1, 0], [0.5, 1]], 0


@pytest.mark.parametrize(
    ("model", "target", "discount", "undecided"),
    [
        (BANDIT, 0.75, 1, ()),
        (BANDIT, 0.75, "1/2", ()),
        (BANDIT, 0.5, 1, ("pdis-upper",)),
        (LEAKY, 0.75, 1, ("theorem-2",)),
        (LEAKY, 0.25, 1, ()),
        (TWO_CLASSES, 0.75, 1, ("theorem-1", "theorem-2")),
        ((CYCLE, [[1, 0.5], [0.5, 0]], 0), 0.75, 1, ()),
        ((CYCLE, [[1, 0.5], [0, 0]], 0), 0.75, 1, ("theorem-2", "corollary-2")),
    ],
)
def test_plain_models_are_decided(model, target, discount, undecided):
    """What is left are exact ties, and the rate of rewards that come only at every other step."""
    assert (
        tuple(compared(in_both_forms(*model, policy(*[target] * len(model[0])), "uniform", discount=discount)))
        == undecided
    )


def leaving(size):
    """Action a stays, and b moves on to the next state. The last state is never left."""
    return np.array([[np.eye(size)[min(s + k, size - 1)] for k in (0, 1)] for s in range(size)])


def policy(*chances):
    return [[round(chance, 2), round(1 - chance, 2)] for chance in chances]


@pytest.mark.parametrize(
    ("transitions", "rewards", "target", "behavior", "claim", "decided"),
    [
        (
            leaving(3),
            [[1, 0]] * 3,
            (0.5, 0.5, 0.5),
            (0.25, 0.75, 0.5),
            "corollary-4",
            False,
        ),  # Each block has its rate.
        (leaving(3), [[1, 0]] * 3, (0.1, 0.1, 0.5), (0.25, 0.75, 0.5), "corollary-4", True),
        (leaving(2), [[1, 0], [0, 0]], (0.9, 0.5), (0.5, 0.5), "corollary-4 without bounded-weights", False),
        (leaving(2), [[1, 0], [0, 0]], (0.25, 0.75), (0.5, 0.5), "corollary-3", True),  # No reward lasts.
        (FORK, [[1, 0]] * 3, (0, 0.9, 0.5), (0.5, 0.5, 0.5), "corollary-4", True),  # The target avoids a block.
        (FORK, [[1, 0]] * 3, (0, 0.9, 0.5), (0.5, 0.5, 0.5), "corollary-3 without decaying-weights", False),
        (FORK, [[1, 0], [1, 0], [0, 0]], (0, 0.9, 0.5), (0.5, 0.5, 0.5), "corollary-3", True),
        (leaving(1), [[0.25, -0.75]], (0.75,), (0.5,), "corollary-3 without nonnegative-rewards", False),  # v = 0.
        (leaving(1), [[0.25, -0.75]], (0.75,), (0.5,), "corollary-2 without nonnegative-rewards", False),
        (
            FORK,
            [[-1, -1], [0, 0], [0, 0]],
            (0.5, 0.75, 0.75),
            (0.5,) * 3,
            "theorem-1 without nonnegative-rewards",
            True,
        ),
    ],
)
def test_blocks_and_signs(transitions, rewards, target, behavior, claim, decided):
    assert (not compared(in_both_forms(transitions, rewards, 0, policy(*target), policy(*behavior)), claim)) == decided


@pytest.mark.parametrize(
    ("transitions", "rewards", "claim"), [(leaving(1), [[0.25, 0.75]], "theorem-1"), (FORK, [[1, 0]] * 3, "theorem-2")]
)
def test_a_tie_leaves_a_hypothesis_open(transitions, rewards, claim):
    models = in_both_forms(transitions, rewards, 0, policy(*[0.75] * len(rewards)), "uniform")
    assert [judged(one, claim, 2).hypotheses[-1].holds for one in models] == [True, None]


def test_rewards_of_both_signs_may_cancel():
    _, model = in_both_forms(leaving(1), [[1, -1]], 0, policy(0.75), "uniform")
    assert judged(model, "corollary-3").outcome.holds is None


def test_horizons_that_no_argument_covers_are_not_claimed():
    model, rare = (in_both_forms(leaving(1), [[1, 0]], 0, policy(chance), "uniform")[1] for chance in (0.75, 0.01))
    assert [judged(one, "theorem-4-lower").outcome.constants["T0"] > 0 for one in (model, rare)] == [False, True]


@pytest.mark.parametrize("kind", [0, 1], ids=["exact", "arrays"])
def test_the_squared_terms_on_a_cycle_by_hand(kind):
    """In state 0, E[ρ²] = 5/4 and E[ρ² r²] = 9/8. In state 1 they are 1 and 1/4."""
    cycle, target = [[[0, 1]] * 2, [[1, 0]] * 2], [[0.75, 0.25], [0.5, 0.5]]
    model = in_both_forms(cycle, [[1, 0], [0.5, 0.5]], 0, target, "uniform")[kind]
    terms, floor = reward_terms(Facts(model, [3]), 2, 3)
    for ball, exact in zip([*terms, floor], [fmpq(9, 8), fmpq(5, 16), fmpq(45, 32), fmpq(5, 16)], strict=True):
        assert ball.contains(exact)
        assert ball.rad() < 1e-12


def test_the_floats_of_the_model_may_be_off():
    _, model = in_both_forms(*BANDIT, "uniform", "uniform")
    vars(model)["numbers"] = model.numbers._replace(probability=model.numbers.probability * (1 + 1e-15))
    assert chains.entry(chain_of(Facts(model, [1])).gains(0, 0), 0).contains(1)


def test_a_tie_is_undecided_and_says_so():
    _, model = in_both_forms(BANDIT[0], [[1, 0]], 0, [[0.75, 0.25]], "uniform")
    found = [judged(model, f"Var(SIS) {bound}", 4) for bound in ("< 2.26", "< 2.24", "<= 2.25")]
    assert [one.verdict for one in found] == ["holds", "violated", "undecided"]
    assert "overlap" in found[-1].reason
    assert "--arithmetic" not in cx.check(model).render()


def test_a_poor_solution_is_still_enclosed(monkeypatch):
    """The chain stays in the first state for a geometric time, whose mean is 20."""
    solved = chains._solved
    monkeypatch.setattr(chains, "_solved", lambda *arguments: solved(*arguments) * 0.99)
    chain = chain_of(Facts(in_both_forms(*LEAKY, "uniform", policy(0.95, 0.5))[1], [1]))
    assert chains.entry(chain.summed(0, np.array([True, False]), chain.start), 0).contains(20)
    with pytest.raises(cx.NoAnswerError, match="too slowly"):
        chain.summed(0, np.array([False, True]), chain.ones)


def test_a_poor_eigenvector_still_encloses_the_radius(monkeypatch):
    """K_2 has the entries 5/4 and 1 on a cycle of two states, so the square of its radius is 5/4."""
    monkeypatch.setattr(chains, "_ITERATIONS", 0)
    chain = chain_of(Facts(in_both_forms(CYCLE, [[1, 0], [0, 0]], 0, [[0.75, 0.25], [0.5, 0.5]], "uniform")[1], [1]))
    assert (chain.radii(2, np.ones(2, bool)).greatest ** 2).contains(fmpq(5, 4))


def test_a_terminal_state_that_is_never_reached_does_not_count():
    """Here f is negative at every pair that is reached, so a 0 for the terminal state would widen σ."""
    transitions = np.array([[[0, 1, 0]] * 2, [[0.125, 0.875, 0]] * 2, [[0, 0, 1]] * 2])
    models = in_both_forms(transitions, [[1, 0]] * 3, 0, policy(0.5, 0.99, 0.5), policy(0.5, 0.9, 0.5), terminal=[2])
    assert not compared(models, "theorem-4-lower")


@pytest.mark.parametrize(("gap", "verdict"), [("1/10^20", "not-applicable"), ("1/10^400", "undecided")])
def test_policies_that_differ_by_less_than_floats_show(gap, verdict):
    """The covariance at the first step is E[ρ² r] - E[ρ r] = 2 gap² - gap."""
    target = {0: {0: f"1/2 + {gap}", 1: f"1/2 - {gap}"}}
    model = in_both_forms(BANDIT[0], [[0, 1]], 0, "uniform", "uniform")[1].replace(target=target)
    assert judged(model, "theorem-1").verdict == verdict
    assert judged(model, "theorem-4-lower").verdict != "not-applicable"


def test_a_poor_guess_of_c_is_corrected(monkeypatch):
    """Only the sum that proposes c is off. The sums after it are sharp, and so leave no room for its error."""
    solved, factors = chains._solved, iter([1, 1, 0.99])
    monkeypatch.setattr(chains, "_solved", lambda *arguments: solved(*arguments) * next(factors, 1))
    assert not compared(in_both_forms(CYCLE, [[1, 0]] * 2, 0, policy(0.9, 0.9), "uniform"), "theorem-4-lower")
