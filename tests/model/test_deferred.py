"""A model of many floats is made exact on first use, and is then the model that it would have been at once."""

import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import cisexact as cx
from cisexact.cli import main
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


@pytest.mark.parametrize("seed", range(8))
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


@pytest.mark.parametrize(("name", "digits"), [("PDIS", 30), ("DR", None), ("WIS", None)])
def test_what_the_arrays_cannot_give_comes_from_the_exact_model(name, digits, deferred):
    fields = floats(0, 2, 2)
    found = cx.variance(deferred(**fields), name, 2, arithmetic="interval", digits=digits)
    assert found.digits >= (digits or 15)
    assert cx.moments(cx.from_arrays(**fields, layout="SAS"), name, 2).exact.variance in found


@pytest.mark.parametrize("row", [(0.333333333333, 0.333333333333, 0.333333333333, 0), (1, 1e-20, 0, 0)])
def test_short_decimals_that_do_not_add_up_are_still_refused_at_once(row, deferred):
    fields = floats(0)
    fields["transitions"][2, 1] = row
    with pytest.raises(cx.InputError, match="state 2, action 1"):
        deferred(**fields)


def test_the_command_encloses_without_reading(tmp_path, monkeypatch):
    fields = floats(0, 30, 3)
    np.savez(tmp_path / "model.npz", **{key: value for key, value in fields.items() if key != "terminal"})
    monkeypatch.setattr(arrays, "read_definition", None)
    result = CliRunner().invoke(main, ["variance", str(tmp_path / "model.npz"), "-T", "5", "--arithmetic", "interval"])
    assert result.exit_code == 0, result.output
    assert "PDIS" in result.output
