"""Arrays, .npz files, policies in every form, and models that stay in arrays."""

import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sympy import Rational, Symbol

import cisexact as cx
from cisexact import budget
from cisexact.algebra.numbers.decimals import read_decimal
from cisexact.algebra.numbers.exact import to_exact, to_python
from cisexact.cli import main
from cisexact.model.arrays.columns import RELATIVE_ERROR, as_read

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
            patch.setattr(budget, "EXACT_TRANSITIONS", 0)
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


@pytest.mark.parametrize("seed", range(0, 15, 2))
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
    for ask in (
        lambda: cx.variance(model, "IS"),
        lambda: cx.moments(model, "IS", "inf"),
    ):
        with pytest.raises(cx.LimitError, match="--arithmetic interval"):
            ask()
    with pytest.raises(cx.LimitError, match=r"too many for exact arithmetic. Use a smaller model.$"):
        cx.formula(model, "IS")
    for policy in ([0, 1, 0], lambda state: state, "0,1"):
        assert 2 in cx.moments(model.replace(target=policy), "PDIS", arithmetic="interval").mean
    assert cx.compare(model, "ASIS", arithmetic="interval").estimators["ASIS"].limit


def test_a_large_model_answers_or_refuses_whatever_a_small_one_is_asked(large):
    model = large(**counterexample(), terminal=[2], layout="SAS", horizon=2)
    lacking = {name for name in dir(cx.Model) if not name.startswith("_") and not hasattr(model, name)}
    assert lacking == {"definition", "from_dict", "assumed", "check_options"}
    for ask in (
        lambda: model.free("p"),
        lambda: model.at(p=1),
        lambda: model.assume("p > 0"),
        lambda: model.declare("c"),
        lambda: model.replace(weights="1,1"),
        lambda: model.replace(q_estimate="1,1"),
    ):
        with pytest.raises(cx.InputError, match="is a large model, which has no"):
            ask()
    for ask in (model.to_dict, model.region, lambda: model.save("model.toml"), lambda: model.table(1)):
        with pytest.raises(cx.LimitError, match="too many for exact arithmetic"):
            ask()


def test_a_large_model_keeps_an_exact_row_or_refuses_it(large):
    model = large(**counterexample(), terminal=[2], layout="SAS")
    with pytest.raises(cx.InputError, match="floats keep"):
        model.replace(behavior="1e-400,1-1e-400")
    near = Fraction(1, 10**6) + Fraction(1, 3 * 10**16)  # Its float would be read as 1/10^6.
    assert model.replace(behavior=[near, 1 - near]).numbers.behavior[0, 0] == float(near)
    for row, message in (("1/3,1/3", "sum to 2/3"), ("-1,2", r"in \[0, 1\]"), ("1/t,1-1/t", "change with the step")):
        with pytest.raises(cx.InputError, match=message):
            model.replace(target=row)


FORMS = [
    "uniform",
    "greedy",
    "greedy:1/7",
    "1/6,1/3,1/2",
    "2",
    [0.25, 0, 0.75],
    [2, 0, 1, 1],
    {"*": "uniform", 2: {0: "1/3", 2: "2/3"}, 3: 1},
    lambda state: {state % 3: 0.1 + 0.2, (state + 1) % 3: 0.7},
    np.eye(4, 3) / 2 + np.eye(4, 3, -1) / 2 + [[0, 0, 0.5], [0] * 3, [0] * 3, [0.5, 0, 0]],
]


@pytest.mark.parametrize("form", FORMS, ids=range(len(FORMS)))
def test_a_policy_means_the_same_in_a_large_model_and_in_a_small_one(large, form):
    fields = random_arrays(1) | {"horizon": 5}
    small = cx.from_arrays(**fields).replace(target=form)
    expected = [[float(choice.target) for choice in choices] for choices in small.table(1)[1:]]
    assert cx.from_arrays(**fields | {"target": form}) == small
    for model in (large(**fields).replace(target=form), large(**fields | {"target": form})):
        assert model.numbers.target[1:] == pytest.approx(np.array(expected), rel=1e-15)


def test_states_named_by_numbers_take_the_row_of_their_number(large):
    fields = random_arrays(0) | {"states": [3, 2, 1, 0], "actions": [2, 1, 0]}
    policy = np.eye(3)[[0, 0, 0, 1]]
    assert large(**fields).replace(target=policy).target.tolist() == np.eye(3)[[1, 2, 2, 2]].tolist()
    assert [c.target for c in cx.from_arrays(**fields).replace(target=policy).table(1)[1]] == [0, 0, 1]
    assert large(**fields | {"target": [0, 0, 0, 1]}).target.tolist() == np.eye(3)[[2, 2, 2, 1]].tolist()


def test_greedy_on_a_large_model_ties_what_only_rounding_separates(large):
    transitions, rewards = np.zeros((3, 3, 3)), np.zeros((3, 3))
    transitions[0, 0, 2] = transitions[0, 1, 1] = transitions[1, :, 2] = transitions[0, 2, 2] = 1
    rewards[0], rewards[1] = (0.3, 0.1, -1e30), 0.2  # In floats 0.1 + 0.2 is above 0.3.
    fields = {"transitions": transitions, "start": 0, "terminal": [2], "layout": "SAS", "behavior": "uniform"}
    assert large(**fields, rewards=rewards, target="greedy", horizon=10**12).target[0].tolist() == [1, 0, 0]
    rewards[1] = 0.20000000001
    assert large(**fields, rewards=rewards, target="greedy", horizon=2).target[0].tolist() == [0, 1, 0]
    assert large(**fields, rewards=rewards, target="greedy", horizon=1).target[0].tolist() == [1, 0, 0]


def test_a_large_model_takes_another_start(large):
    model = large(**counterexample(), terminal=[2], layout="SAS", states="xyz")
    assert model.replace(start="uniform").numbers.start.tolist() == [0.5, 0.5, 0]
    assert model.replace(start="y").numbers.start.tolist() == [0, 1, 0]


def test_floats_are_read_in_bulk_as_they_are_one_by_one():
    rng = np.random.default_rng(0)
    fractions = rng.integers(-(10**6), 10**6, 600) / rng.integers(1, 2 * 10 ** rng.integers(1, 7, 600))
    fractions = np.concatenate([fractions, fractions % 1, fractions % 200])
    nudged = fractions + rng.uniform(-2e-15, 2e-15, 1800) * np.maximum(abs(fractions), 1)
    values = np.concatenate(
        [fractions, nudged, rng.random(300), [0, -1.2345678901234e-17, 1.2345678901234e-17, 2.0**60]]
    )
    exact = [to_python(read_decimal(repr(x))[0]) for x in values.tolist()]
    read, small = as_read(values), abs(values) < 2
    assert read[small].tolist() == np.array(exact, float)[small].tolist() != values[small].tolist()
    errors = [abs(Fraction(x) / value - 1) for x, value in zip(read.tolist(), exact, strict=True) if value]
    assert 0.8 * RELATIVE_ERROR < max(errors) <= RELATIVE_ERROR


def forest():
    """The first example of pymdptoolbox."""
    wait, cut = [[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3
    return np.array([wait, cut]), np.array([[0, 0], [0, 1], [4, 2]])


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.coo_array, sparse.lil_matrix])
def test_sparse_matrices_give_the_dense_model(kind):
    transitions, rewards = forest()
    rest = {"start": 0, "target": "uniform", "behavior": "1/4,3/4", "layout": "ASS"}
    full = np.broadcast_to(rewards.T[:, :, None], transitions.shape)
    for given in (rewards, kind(rewards), [kind(part) for part in full]):
        assert cx.from_arrays([*map(kind, transitions)], given, **rest) == cx.from_arrays(transitions, rewards, **rest)
    with pytest.raises(cx.InputError, match='layout "ASS"'):
        cx.from_arrays([*map(kind, transitions)], rewards, **rest | {"layout": "SAS"})


def test_sparse_matrices_are_never_made_dense():
    count = 60_000  # The dense array would take 58 GB.
    shift = sparse.csr_array((np.ones(count), (np.arange(count), (np.arange(count) + 1) % count)))
    model = cx.from_arrays([shift, shift.T], np.arange(count), 5, "3/4,1/4", "uniform", layout="ASS")
    assert model.transitions.next[10:12].tolist() == [6, 4]
    assert model.transitions.reward[10:12].tolist() == [5, 5]


def test_quantecons_two_forms_and_its_missing_action():
    rest = {"start": 0, "target": "uniform", "behavior": "uniform", "layout": "SAS", "horizon": 2}
    transitions, rewards = [[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]], [[5, 10], [-1, -np.inf]]
    model = cx.from_arrays(transitions, rewards, **rest)
    assert cx.moments(model, "ON").mean == Rational(15, 2) + Rational(1, 4) * Rational(15, 2) - Rational(3, 4)
    pairs = sparse.csr_matrix([(0, 1), (0, 1), (0.5, 0.5)])
    assert cx.from_arrays(pairs, [-1, 10, 5], s_indices=[1, 0, 0], a_indices=[0, 1, 0], **rest) == model
    with pytest.raises(cx.InputError, match=r"state 1, action 1: .*-inf, yet the target"):
        cx.from_arrays(transitions, rewards, **rest | {"target": np.full((2, 2), 0.5)})
    with pytest.raises(cx.InputError, match="rewards, state 0, action 0: -inf"):
        cx.from_arrays(transitions, [[(1, -np.inf), (0, 0)], [(0, 0), (0, 0)]], **rest)


def test_the_states_that_a_long_chain_reaches(monkeypatch):
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", 0)
    moves = np.stack([np.eye(6), np.eye(6, k=1)], axis=1)
    model = cx.from_arrays(moves, np.ones(6), 1, "uniform", [[1, 0]] * 6, layout="SAS", terminal=[5])
    found = [np.flatnonzero(model.reachable(("target",), steps)).tolist() for steps in (1, 3, 10**100)]
    assert found == [[1], [1, 2, 3], [1, 2, 3, 4]]
    assert np.flatnonzero(model.reachable(("target", "behavior"), 9)).tolist() == [1]


NAMES = {"states": ["x", "y"], "actions": ["b", "a"]}
ROWS, SAME, CHOSEN = [[0.75, 0.25], [0.5, 0.5]], [[0.75, 0.25]] * 2, [[0, 1], [1, 0]]


@pytest.mark.parametrize("most", [0, 99])
@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (lambda pd: pd.DataFrame({"a": [0.5, 0.25], "b": [0.5, 0.75]}, ["y", "x"]), ROWS),
        (lambda pd: pd.DataFrame({"a": [0.25, 0.5], "b": [0.75, 0.5]}), ROWS),
        (lambda pd: pd.DataFrame(ROWS[::-1], ["y", "x"]), ROWS),
        (lambda pd: pd.DataFrame(ROWS), ROWS),
        (lambda pd: pd.DataFrame(ROWS, [1, 2], ["left", "right"]), ROWS),
        (lambda pd: pd.Series({"a": 0.25, "b": 0.75}), SAME),
        (lambda pd: lambda _: pd.Series({"a": 0.25, "b": 0.75}), SAME),
        (lambda pd: lambda _: pd.Series({"left": 0.75, "right": 0.25}), SAME),
        (lambda pd: pd.Series({"y": "b", "x": "a"}), CHOSEN),
        (lambda pd: pd.Series({"first": "a", "second": "b"}), CHOSEN),
        (lambda pd: pd.DataFrame(ROWS, ["b", "a"], ["x", "y"]), None),
        (lambda pd: pd.DataFrame(ROWS, ["x", "Y"]), None),
        (lambda pd: pd.DataFrame(ROWS, ["x", "x"]), None),
        (lambda pd: pd.DataFrame(ROWS, [1, 0]), None),
    ],
    ids=range(14),
)
def test_a_pandas_policy_goes_by_labels_that_are_names_and_otherwise_by_order(policy, expected, most, monkeypatch):
    def made(target):
        return cx.from_arrays(np.full((2, 2, 2), 0.5), [1, 0], 0, target, "uniform", layout="SAS", **NAMES)

    def rows(model):
        return model.target.tolist() if isinstance(model, cx.ArrayModel) else model

    given = policy(pytest.importorskip("pandas"))
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", most)
    for route in (made, lambda target: made("uniform").replace(target=target)):
        if expected is None:
            with pytest.raises(cx.InputError, match="target: the labels"):
                route(given)
        else:
            assert rows(route(given)) == rows(made(expected))


def counting(test):
    return cx.Estimator("X", recurrence=cx.Recurrence({"x": 0}, lambda x, step: {"x": x["x"] + test(step)}, "x"))


def test_a_large_model_is_traced_with_the_exact_numbers_of_its_tables(monkeypatch):
    """Their floats would be read as other fractions."""
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", 0)
    q, near = Fraction(1, 1_000_003), Fraction(1, 10**6) + Fraction(1, 3 * 10**15)
    model = cx.from_arrays([[[1], [1]]], [[1, 0]], 0, [2 * q, 1 - 2 * q], [q, 1 - q], layout="SAS", horizon=1)
    model = pickle.loads(pickle.dumps(model.replace(start=0)))
    assert q in cx.moments(model, counting(lambda step: step.ratio == 2), arithmetic="interval").mean
    model = model.replace(target=[[0.5, 0.5]], behavior=[near, 1 - near])
    assert (1 / near - 1) / 4 in cx.variance(model, cx.dr(0), arithmetic="interval")


def test_rewards_that_are_read_apart_stay_apart(monkeypatch):
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", 0)
    short = next(x for q in range(900_000, 10**6) if float(f"{(x := 654_321 / q):.12g}") == x and q % 10 == 1)
    rewards = [[short, np.nextafter(short, 1)]]
    model = cx.from_arrays([[[1], [1]]], rewards, 0, "uniform", "uniform", layout="SAS", horizon=1)
    found = cx.moments(model, counting(lambda step: step.reward == Fraction(repr(short))), arithmetic="interval")
    assert Fraction(1, 2) in found.mean


Q = {0: {0: "1/3", 1: 2}, "*": {0: -1, 1: "t/7"}}


@pytest.mark.parametrize(
    "estimator",
    [
        cx.dr(Q),
        cx.drl(Q),
        cx.dr(3),
        cx.drl(lambda t, s, a: s - a),
        cx.asis(Q),
        cx.asis({"*": 2}),
        cx.asis(lambda t, s, a: t + a),
    ],
    ids=range(7),
)
def test_a_given_q_or_weights_on_a_large_model(estimator, monkeypatch):
    rng = np.random.default_rng(0)
    given = rng.dirichlet(np.ones(3), (3, 2)), rng.random((3, 2)), 0, *rng.dirichlet(np.ones(2), (2, 3))
    rest = {"layout": "SAS", "terminal": [2], "discount": 0.9, "horizon": 3}
    exact = cx.moments(cx.from_arrays(*given, **rest), estimator, engine="paths").exact
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", 0)
    found = cx.moments(cx.from_arrays(*given, **rest), estimator, arithmetic="interval")
    assert (exact.mean in found.mean, exact.variance in found.variance, found.variance.digits > 9) == (True,) * 3


def named(states, actions, terminal=()):
    rows = [{"state": s, "action": a, "next": n} for s in states for a in actions for n in [(*states, *terminal)[-1]]]
    rest = {"start": states[0], "terminal": list(terminal[-1:]), "target": "uniform", "behavior": "uniform"}
    return cx.load({"transitions": rows} | rest)


def chances(model, action):
    """The target's probability of the action, by state."""
    rows = zip(model.states, model.table(1), strict=True)
    taken = model.actions.index(action)
    return {state: to_python(one.target) for state, row in rows for one in row if one.action == taken}


@pytest.mark.parametrize(
    ("states", "terminal", "rows", "expected"),
    [
        ((1, 2), (3,), 3, {1: 0, 2: 1}),
        ((1, 2), ("end",), 3, {1: 0, 2: 1}),
        ((2, 1), (0,), 3, {1: 1, 2: 2}),
        ((2, 1), (0,), 2, {1: 0, 2: 1}),
        (("1", "0"), ("end",), 2, {"0": 0, "1": 1}),
    ],
)
def test_only_names_that_count_from_zero_are_the_numbers_of_rows(states, terminal, rows, expected):
    policy = np.array([[k / 4, 1 - k / 4] for k in range(rows)])
    found = chances(named(states, "ab", terminal).replace(target=policy), "a")
    assert found == {state: Fraction(k, 4) for state, k in expected.items()}


def test_too_few_rows_are_refused():
    with pytest.raises(cx.InputError, match="1 rows"):
        named("xy", "ab", (5,)).replace(target=np.array([[1, 0]]))


@pytest.mark.parametrize("policy", [[0, 1, 0], lambda state: int(state == "x"), lambda _: {0: 0.5, 1: 0.5}])
def test_indices_are_not_mixed_with_actions_that_are_named_by_numbers(policy):
    model = named("xyz", (1, 2))
    with pytest.raises(cx.InputError, match="1 names one of the actions"):
        model.replace(target=policy)
    assert chances(model.replace(target=[2, 1, 2]), 1) == {"x": 0, "y": 1, "z": 0}
    for actions, mixed in (((1, 2), [0, 2, 0]), ((10, 20), [10, 1, 0])):  # Each entry has only one reading.
        assert chances(named("xyz", actions).replace(target=mixed), actions[0]) == {"x": 1, "y": 0, "z": 1}
    assert chances(named("xyz", (10, 20)).replace(target=[1, 0, 1]), 10) == {"x": 0, "y": 1, "z": 0}


@pytest.mark.parametrize("actions", [(1, 0), ("1", "0")])
def test_a_number_and_its_text_are_one_label(actions):
    pd = pytest.importorskip("pandas")
    frames = [pd.DataFrame({one: [0.75] * 3, zero: [0.25] * 3}) for one, zero in ((1, 0), ("1", "0"))]
    for policy in (*frames, pd.Series({0: 0.25, 1: 0.75}), np.tile([0.25, 0.75], (3, 1))):
        for states in ("xyz", (0, 1, 2)):
            assert {*chances(named(states, actions).replace(target=policy), actions[0]).values()} == {0.75}


def test_labelled_arrays_go_by_their_labels():
    pd = pytest.importorskip("pandas")
    moves, paid = np.array([[[1, 0], [0.25, 0.75]], [[0.5, 0.5], [0, 1]]]), np.array([[1, 2], [3, 4]])
    rest = {"target": "uniform", "behavior": "uniform", "layout": "ASS"} | NAMES
    frames = [pd.DataFrame(part, [*"xy"], [*"xy"]).iloc[::-1, ::-1] for part in moves]
    rewards, start = pd.DataFrame(paid, [*"xy"], [*"ba"]).iloc[::-1, ::-1], pd.Series({"y": 0.75, "x": 0.25})
    for ends, mask in (([], []), ([1], pd.Series({"y": True, "x": False}))):
        expected = cx.from_arrays(moves, paid, [0.25, 0.75], terminal=ends, **rest)
        assert cx.from_arrays(frames, rewards, start, terminal=mask, **rest) == expected
    with pytest.raises(cx.InputError, match="Transpose"):
        cx.from_arrays(moves, rewards.T, 0, **rest)


@pytest.mark.parametrize("most", [0, 99])
def test_columns_keep_their_order_when_the_first_state_lacks_an_action(most, monkeypatch):
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", most)
    moves, rest = np.full((2, 3, 2), 0.5), {"layout": "SAS", "actions": "abc", "horizon": 1}
    model = cx.from_arrays(moves, [[-np.inf, 0, 0], [5, 3, 5]], 1, "uniform", "0,1/2,1/2", **rest)
    model = pickle.loads(pickle.dumps(model.replace(behavior="uniform")))
    for policy, action in ((np.eye(3)[[1, 1]], "b"), ([1, 1], "b"), ("greedy", "a")):
        took = counting(lambda step, action=action: step.action == action)
        assert 1 in cx.moments(model.replace(target=policy, behavior=policy), took, arithmetic="interval").mean


@pytest.mark.parametrize("reward", [Fraction(1, 3**20), 2**53 + 1, -(10**30) - 1, Decimal("0.1234567890123456789012")])
def test_exact_entries_of_arrays_stay_exact(reward, large):
    rare = Fraction(1, 10**6) + Fraction(1, 3 * 10**16)
    fields = {"transitions": [[[rare, 1 - rare]]] * 2, "rewards": [reward, 0], "start": [1 - rare, rare], "horizon": 2}
    fields |= {"target": "uniform", "behavior": "uniform", "layout": "SAS"}
    assert cx.moments(cx.from_arrays(**fields), "ON").mean == Fraction(reward)
    paid = counting(lambda step: step.reward == Fraction(reward))
    assert 1 in cx.moments(large(**fields), paid, arithmetic="interval").mean
    assert large(**fields).numbers.probability[0] == float(rare)
