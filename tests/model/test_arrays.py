"""Arrays, .npz files, policies in every form, and models that stay in arrays."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from sympy import Rational, Symbol

import cisexact as cx
from cisexact.algebra.numbers.exact import to_exact
from cisexact.cli import main
from cisexact.model.io import arrays

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def counterexample(dtype=float):
    """counterexample-a, whose terminal state has all-zero rows."""
    transitions = np.zeros((3, 2, 3), dtype)
    transitions[0, :, 1] = transitions[1, :, 2] = 1
    target, behavior = (np.array([row, row, [0, 0]], dtype) for row in ([0.6, 1 - 0.6], [0.5, 0.5]))
    rewards = np.array([[1, 1], [0, 1], [0, 0]], dtype)
    return {"transitions": transitions, "rewards": rewards, "start": [1, 0, 0], "target": target, "behavior": behavior}


def random_arrays(seed, states=4, actions=3):
    rng = np.random.default_rng(seed)

    def laws(*shape, zeros=True):
        weights = rng.integers(0 if zeros else 1, 4, shape)
        weights[..., -1] += weights.sum(axis=-1) == 0
        return weights / weights.sum(axis=-1, keepdims=True)

    return {
        "transitions": laws(states, actions, states),
        "rewards": rng.integers(-2, 4, (states, actions, states)) / 3,
        "start": laws(states),
        "target": laws(states, actions),
        "behavior": laws(states, actions, zeros=seed % 3 == 0),
        "terminal": [0] if seed % 2 else [],
        "discount": (1, 0.9, 0)[seed % 5 % 3],
        "layout": "SAS",
    }


@pytest.fixture
def large(monkeypatch):
    def build(**fields):
        with monkeypatch.context() as patch:
            patch.setattr(arrays, "MAX_EXACT_TRANSITIONS", 0)
            return cx.from_arrays(**fields)

    return build


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_both_layouts_and_widths_give_the_known_answer(dtype):
    fields = counterexample(dtype) | {"terminal": [2], "horizon": 2}
    swapped = fields | {"transitions": fields["transitions"].swapaxes(0, 1)}
    for model in (cx.from_arrays(**fields, layout="SAS"), cx.from_arrays(**swapped, layout="ASS")):
        assert cx.variance(model, "PDIS") == Rational(153, 625)


def test_an_npz_file_keeps_its_names(tmp_path):
    np.savez(tmp_path / "m.npz", **counterexample(), terminal=[2], states=["x", "y", "z"], actions=["go", "stay"])
    model = cx.load(tmp_path / "m.npz")
    assert (model.states, model.actions) == (("x", "y", "z"), ("go", "stay"))
    assert "153/625" in CliRunner().invoke(main, ["variance", str(tmp_path / "m.npz"), "-T", "2"]).stdout


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", **counterexample() | {"start": np.array([Fraction(1), 0, 0], dtype=object)})
    np.save(tmp_path / "p.npy", np.array([{}, {}], dtype=object))
    (tmp_path / "text.npz").write_text("not a zip")
    for read in (
        lambda: cx.load(tmp_path / "m.npz"),
        lambda: cx.load(tmp_path / "text.npz"),
        lambda: cx.load("counterexample-a").replace(target=tmp_path / "p.npy"),
    ):
        with pytest.raises(cx.InputError, match="never unpickled"):
            read()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layout": "ASS"}, r"shape \(3, 2, 3\); expected \(A, S, S\)"),
        ({"rewards": np.zeros((2, 3))}, r"rewards has shape \(2, 3\)"),
        ({"start": [1, 0]}, "start has shape"),
        ({"start": [0.5, 0.4, 0]}, "start: it adds up to 0.9"),
        ({"terminal": []}, "target, state 2: .*list the state as terminal"),
        ({"terminal": [0, 0, 1]}, "distinct indices"),
        ({"behavior": [[0.5, 0.6]] * 3}, "behavior, state 0: .*1.1"),
        ({"transitions": counterexample()["transitions"] * 0.9}, "state 0, action 0: .*0.9, not 1"),
        ({"rewards": np.full((3, 2), np.nan)}, "rewards, state 0, action 0: nan"),
        ({"states": "xxy"}, "2 distinct names"),
    ],
)
def test_bad_arrays_are_named(change, message):
    with pytest.raises(cx.InputError, match=message):
        cx.from_arrays(**counterexample() | {"terminal": [2], "layout": "SAS"} | change)


def test_every_form_of_a_policy(tmp_path):
    model = cx.load("counterexample-a")
    np.save(tmp_path / "p.npy", [[1, 0], [0, 1], [0, 0]])
    forms = [np.eye(2), [[1, 0], [0, 1]], str(tmp_path / "p.npy"), ["a", "b"], np.array([0, 1, 0])]
    forms += [lambda s: "a" if s == "s1" else "b", lambda s: [(s == "s1" and 1) or 0, (s == "s2" and 1) or 0], "greedy"]
    assert [cx.moments(model.replace(target=form), "ON").mean for form in forms] == [2] * len(forms)
    assert cx.moments(model.replace(target=np.array([0.25, 0.75])), "ON").mean == Rational(7, 4)
    for form, message in (([0, 1], "may be one row"), (np.ones((5, 2)), "shape"), (lambda s: 1 / 0, "ZeroDivision")):
        with pytest.raises(cx.InputError, match=message):
            model.replace(target=form)


def test_greedy_looks_ahead_to_the_horizon_and_breaks_ties_by_order():
    rows = [("s", "now", "end", 1), ("s", "wait", "u", 0), ("u", "now", "end", 3), ("u", "wait", "end", 3)]
    transitions = [dict(zip(("state", "action", "next", "reward"), row, strict=True)) for row in rows]
    model = cx.load(
        {"start": "s", "terminal": ["end"], "transitions": transitions, "target": "uniform", "behavior": "uniform"}
    )
    assert cx.moments(model.replace(horizon=1, target="greedy:0.1"), "ON").mean == Rational(19, 20)
    far = model.replace(horizon=10**9, target="greedy:eps")
    assert cx.moments(far, "ON").mean == 3 - Symbol("eps")
    assert far.at(eps=0).table(1)[1][0].target == 1
    done = CliRunner().invoke(
        main, ["variance", "theorem-6-bandit", "--target", "greedy:e", "--set", "e=1/2", "-e", "IS"]
    )
    assert "9/16" in done.stdout
    for policy, message in (("greedy:2", r"in \[0, 1\]"), ("greedy:0.1", "horizon")):
        with pytest.raises(cx.InputError, match=message):
            model.replace(target=policy)


@pytest.mark.parametrize("seed", range(15))
def test_a_large_models_enclosures_hold_the_exact_values(large, seed):
    fields, horizon = random_arrays(seed), (1, 4, 25)[seed // 5]
    exact = cx.compare(cx.from_arrays(**fields), horizon=horizon, episodes=3).estimators
    for name, one in cx.compare(large(**fields), horizon=horizon, episodes=3, arithmetic="interval").estimators.items():
        for field in ("value", "mean", "bias", "variance", "mse"):
            assert getattr(exact[name].exact, field) in getattr(one, field), (name, field)
        assert one.variance.digits >= 9 or not exact[name].variance


def test_a_large_model_passes_the_range_of_floats(large):
    fields = {"transitions": np.ones((1, 2, 1)), "rewards": [[1, 0]], "start": 0, "target": [[1, 0]], "layout": "SAS"}
    found = cx.variance(large(**fields, behavior=[[0.001, 0.999]]), "IS", 400, arithmetic="interval")
    assert to_exact(400**2 * (1000**400 - 1)) in found
    assert found.digits >= 10


def test_a_large_model_refuses_exact_work_and_takes_new_policies(large):
    model = pickle.loads(pickle.dumps(large(**counterexample(), terminal=[2], layout="SAS", horizon=2)))
    for ask in (lambda: cx.variance(model, "IS"), lambda: cx.check(model), lambda: cx.moments(model, "IS", "inf")):
        with pytest.raises(cx.LimitError, match="--arithmetic interval"):
            ask()
    for policy in ([0, 1, 0], lambda state: state, "0,1"):
        assert 2 in cx.moments(model.replace(target=policy), "PDIS", arithmetic="interval").mean
    assert cx.compare(model, "DR", arithmetic="interval").estimators["DR"].limit


@pytest.mark.parametrize("row", ["1e-400,1-1e-400", "123456789/987654323,1-123456789/987654323"])
def test_an_exact_row_that_floats_would_change_is_refused(large, row):
    with pytest.raises(cx.InputError, match="floats keep"):
        large(**counterexample(), terminal=[2], layout="SAS").replace(behavior=row)
