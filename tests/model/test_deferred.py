"""A model of many floats is made exact on first use, and is then the model that it would have been at once."""

import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.cli import main
from cisexact.model.arrays.deferred import _most_changed
from cisexact.model.io.entries import EntryReader
from cisexact.model.loading import arrays

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def floats(seed, states=4, actions=3):
    rng = np.random.default_rng(seed)
    fields = {
        "transitions": rng.dirichlet(np.ones(states), (states, actions)),
        "rewards": rng.random((states, actions, states)[: 2 + seed % 2]) * (1, 1, 50)[seed % 3],
        "start": rng.dirichlet(np.ones(states)) if seed % 2 else 1,
        "target": rng.dirichlet(np.ones(actions), states),
        "behavior": "uniform" if seed % 4 == 3 else rng.dirichlet(np.ones(actions), states),
        "terminal": [0] if seed % 3 else [],
        "discount": (1, 0.9)[seed % 2],
        "horizon": 3,
    }
    if seed == 4:
        fields["behavior"][1] = 0.5, 0.5, 0
    if seed == 5:
        fields["transitions"][1, 1] *= 1 + 3e-13
    return fields


@pytest.fixture
def deferred(monkeypatch):
    def build(**fields):
        with monkeypatch.context() as patch:
            patch.setattr(arrays, "MAX_FLOATS_READ_AT_ONCE", 0)
            return cx.from_arrays(**fields, layout="SAS")

    monkeypatch.setattr("cisexact.engines.routes.arrays._SECONDS_A_TRANSITION", 1)
    return build


def is_read(model):
    return "definition" in vars(model)


def halves(**changes):
    """A model whose floats are all exact, but for the ``changes``."""
    fields = {"transitions": np.full((2, 3, 2), 0.5), "rewards": np.ones((2, 3)), "start": 0, "horizon": 2}
    return fields | {"target": "uniform", "behavior": np.tile([0.5, 0.5, 0], (2, 1))} | changes


def with_row(*row):
    transitions = np.full((len(row), 1, len(row)), 1 / len(row))
    transitions[1, 0] = row
    return halves(transitions=transitions, rewards=np.ones(len(row)), behavior="uniform")


OFF = 0.5 + 3e-13


@pytest.mark.parametrize(
    "fields",
    [
        halves(),
        with_row(OFF, 0.5),
        halves(start=[OFF, 0.5]),
        halves(target=[[OFF, 0.5, 0]] * 2),
        halves(behavior={"*": {0: 1 / 3, 1: 2 / 3}}),
        halves(rewards=[0.1 + 0.2, 1]),
        halves(rewards=[1 / 3, 1000 / 7]),
        halves(rewards=[598 / 999, 903 / 999]),  # Both move by nearly a whole spacing, and the second by more.
        halves(terminal=[1]),
    ],
    ids=["none", "transitions", "start", "array", "table", "reward", "large reward", "two rewards", "terminal"],
)
def test_the_rounding_of_each_part_is_found_without_reading(fields, deferred):
    model, at_once = deferred(**fields).replace(horizon=3), cx.from_arrays(**fields, layout="SAS")
    assert (model.rounding, is_read(model), is_read(at_once)) == (at_once.rounding, False, True)
    assert model.definition.rounding == at_once.rounding


def test_the_rounding_of_a_new_discount_counts(deferred):
    model = deferred(**halves()).replace(discount=1 - 0.7)
    assert model.rounding == model.definition.rounding == fmpq(4, 10**17)


@pytest.mark.parametrize("seed", range(3))
def test_the_row_that_changed_most_is_not_hidden_by_its_floats(seed, deferred):
    """The changes are all about one spacing of a float, so only the bounds on their errors rank them."""
    rng = np.random.default_rng(seed)
    fractions = rng.integers(1, 999, (2, 40)) / 999
    cases = [halves(rewards=rewards[:6].reshape(2, 3)) for rewards in fractions]
    cases += [halves(rewards=np.nextafter(2 + part[:6].reshape(2, 3), 9) * (1 + 4e-16)) for part in fractions]
    cases += [halves(transitions=rng.dirichlet([1, 1], (2, 3))) for _ in range(4)]
    for fields in cases:
        assert deferred(**fields).rounding == cx.from_arrays(**fields, layout="SAS").rounding


@pytest.mark.parametrize(
    ("given", "read", "relative"), [(0.7, 0.7, 0), (0.7, 0.75, 0), (0.7, 0.7, 0.1), (0.1, 0.7, 0.3)]
)
def test_a_row_is_passed_over_only_if_its_bound_is_below_the_rounding(given, read, relative):
    x, y, share, spacing = (fmpq(*float(one).as_integer_ratio()) for one in (given, read, relative, np.spacing(given)))
    bound = abs(y - x) + share * y + spacing / 2
    arrays_ = np.array([0, given]), np.array([0, read]), relative, np.arange(3)
    for rounding, rows in ((bound * (1 - fmpq(1, 10**30)), 1), (2 * bound, 0)):
        assert len(list(_most_changed(*arrays_, EntryReader((), rounding)))) == rows


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (with_row(0.333333333333, 0.333333333333, 0.333333333333), "state 1, action 0"),
        (with_row(1, 1e-20), "state 1, action 0"),
        (with_row(0.875, 0.12499999999899998), "state 1, action 0"),  # Only the sum in floats is near enough.
        (halves(target=np.float32([[1, 1e-20, 0]] * 2)), "target, state 0"),
        (halves(target={"*": {0: "1/2", 1: "1/3"}}), r"sum to 5/6, not 1"),
        (halves(states=["*", "s"]), "every state"),
    ],
    ids=range(6),
)
def test_what_the_exact_model_would_refuse_is_refused_at_once(fields, message, deferred):
    with pytest.raises(cx.InputError, match=message):
        deferred(**fields)


@pytest.mark.parametrize(
    "fields",
    [
        halves(transitions=np.float32([[[0.5, 0.5]] * 3] * 2)),
        halves(target={"*": {0: "1 - 1/10^50", 1: "1/10^50"}}),
        halves(target=[[0.5, 0.5, 0]] * 2, rewards=[1e50, 0]),
        halves(target={"*": ["0", "1"]}),
        halves(target="greedy"),
        halves(start="uniform"),
        halves(name="e\u0301"),
    ],
    ids=["float32", "tiny", "huge", "by step", "greedy", "named start", "name"],
)
def test_what_the_arrays_cannot_stand_for_is_read_at_once(fields, deferred):
    model, at_once = deferred(**fields), cx.from_arrays(**fields, layout="SAS")
    assert is_read(model)
    assert (model, model.name) == (at_once, at_once.name)


@pytest.mark.parametrize("seed", [1, 3, 4, 5])
def test_enclosures_from_the_arrays_hold_the_exact_values(seed, deferred):
    model, at_once = deferred(**floats(seed)), cx.from_arrays(**floats(seed), layout="SAS")
    found, exact = cx.compare(model, "IS,PDIS,SIS,ON", arithmetic="interval"), cx.compare(at_once, "IS,PDIS,SIS,ON")
    assert is_read(model) == (seed == 4)  # The gaps in coverage are named from the tables.
    assert found.rounding == exact.rounding
    assert bool(found.warnings) == (seed == 4)
    for name, one in found.estimators.items():
        for field in ("mean", "bias", "variance", "mse"):
            assert getattr(exact.estimators[name].exact, field) in getattr(one, field)
    assert type(model) is cx.Model
    assert (model, hash(model), model.to_dict()) == (at_once, hash(at_once), at_once.to_dict())


@pytest.mark.parametrize("seed", [1, 3, 4, 5])
@pytest.mark.parametrize("name", ["DR", "DRL", "SOPE:1", "CLIP:1"])
def test_an_estimator_that_is_prepared_is_enclosed_from_the_arrays_too(name, seed, deferred):
    model, exact = deferred(**floats(seed)), cx.moments(cx.from_arrays(**floats(seed), layout="SAS"), name).exact
    found = cx.moments(model, name, arithmetic="interval")
    assert is_read(model) == (seed == 4)
    assert [getattr(exact, field) in getattr(found, field) for field in ("mean", "bias", "variance")] == [True] * 3


@pytest.mark.parametrize(
    ("lacking", "terminal", "actions"),
    [((0, 0), [], (1, 2, 0)), ((0, 0), [1], (1, 2, 0)), ((1, 0), [0], (0, 1, 2)), ((slice(None), 1), [2], (0, 2))],
)
def test_a_row_of_q_goes_by_the_actions_of_the_exact_model(lacking, terminal, actions, deferred):
    fields = floats(0) | {"terminal": terminal, "start": 3, "behavior": "uniform"}
    fields["transitions"][lacking] = fields["target"][lacking] = 0
    fields["target"] /= fields["target"].sum(axis=1, keepdims=True)
    model, at_once = deferred(**fields), cx.from_arrays(**fields, layout="SAS")
    assert (model.notes, len(model.notes)) == (at_once.notes, actions[0])
    row = [0, 1, 5][: len(actions)]
    for given in (cx.dr, cx.asis):
        by_name = given({"*": dict(zip(actions, row, strict=True))})
        assert cx.moments(at_once, by_name).exact.variance in cx.variance(model, given(row), arithmetic="interval")
    assert (model.rounding, is_read(model), model.actions) == (at_once.rounding, False, actions)


def test_a_users_prepare_is_never_given_the_arrays(deferred):
    seen = []
    own = cx.Estimator("own", prepare=lambda model, horizon: seen.append(type(model)) or cx.dr(0))
    cx.variance(deferred(**floats(1)), own, arithmetic="interval")
    assert set(seen) == {cx.Model}


def test_it_stays_unread_through_a_new_horizon_or_discount_and_a_pickle(deferred):
    changes = {"horizon": 2, "discount": 1 - 0.7}
    model = pickle.loads(pickle.dumps(deferred(**floats(1)).replace(**changes)))
    at_once = cx.from_arrays(**floats(1), layout="SAS").replace(**changes)
    assert cx.moments(at_once, "PDIS").exact.variance in cx.variance(model, "PDIS", arithmetic="interval")
    assert (model.horizon, model.name, model.rounding) == (2, "model", at_once.rounding)
    assert not is_read(model)
    assert model == at_once
    assert model.replace(target="uniform") == at_once.replace(target="uniform")
    with pytest.raises(cx.InputError, match="discount"):
        model.replace(discount=2)


@pytest.mark.parametrize(("name", "digits"), [("PDIS", 30), ("DR", 15), ("ASIS", None), ("WIS", None)])
def test_what_the_arrays_cannot_give_comes_from_the_exact_model(name, digits, deferred):
    fields = floats(0, 2, 2)
    found = cx.variance(deferred(**fields), name, 2, arithmetic="interval", digits=digits)
    assert found.digits >= (digits or 15)
    assert cx.moments(cx.from_arrays(**fields, layout="SAS"), name, 2).exact.variance in found


def test_the_command_encloses_without_reading(tmp_path, monkeypatch):
    fields = floats(0, 30, 3)
    np.savez(tmp_path / "model.npz", **{key: value for key, value in fields.items() if key != "terminal"})
    monkeypatch.setattr(arrays, "read_definition", None)
    result = CliRunner().invoke(main, ["variance", str(tmp_path / "model.npz"), "-T", "5", "--arithmetic", "interval"])
    assert result.exit_code == 0, result.output
    assert "PDIS" in result.output
