import pickle

import pytest
from flint import fmpq

import cisexact as cx
from cisexact.errors import InputError, LimitError

COIN = cx.load("coin").free("p", "q")


def test_assumptions_become_sign_conditions_on_what_is_free():
    model = COIN.assume("3/5 <= p ≤ 9/10 and p > q")
    assert model.assumptions == ("3/5 <= p <= 9/10", "p > q")
    assert [str(one) for one in model.at(p="3/4").assumed] == [
        str(one) for one in COIN.at(p=0.75).assume("3/4 > q").assumed
    ]
    assert model.at(p="3/4", q="1/2").assumed == ()


def test_assumptions_survive_every_change(tmp_path):
    model = COIN.assume("p > q")
    model.save(tmp_path / "m.toml")
    copies = [pickle.loads(pickle.dumps(model)), cx.load(model.to_dict()), cx.load(tmp_path / "m.toml")]
    assert [*copies, model.at(p=0.9).free("p"), model.replace(horizon=9).replace(horizon=3)] == [model] * 5
    assert model != COIN
    assert not {"assume", "check"} & COIN.to_dict().keys()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p > r", "'r', which is not a parameter"),
        ("p > t", "'t', which is not a parameter"),
        ("p", "expected a comparison"),
        ("1 < 2", "names no parameter"),
        ("p > 2", "no values"),
        ("p^2 + q^2 < p*q", "no values"),
        ("p > p", "no values meet"),
        ("p > 0 or q > 0", "found 'or'"),
    ],
)
def test_bad_assumptions(text, message):
    with pytest.raises(InputError, match=message):
        COIN.assume(text)


@pytest.mark.parametrize("text", ["p > q", "p != q", "1/(p - q) > 0", "p == 2*q"])
def test_a_value_outside_an_assumption_is_refused(text):
    with pytest.raises(InputError, match="p = 1/2, q = 1/2 is outside the assumption"):
        COIN.assume(text).at(p=0.5, q=0.5)


def test_declaring_a_parameter():
    model = COIN.declare("c", "(0, inf)")
    assert model.free_parameters == ("c", "p", "q")
    assert model.at(c=2).declare("c", "(0, 1)") == model.at(c=2)
    with pytest.raises(InputError, match="reserved"):
        COIN.declare("T")


def test_another_start():
    model = cx.load("ring-5")
    assert model.replace(start="uniform").start == tuple((state, fmpq(1, 5)) for state in range(5))
    assert model.replace(start=str(model.states[3])).start == ((3, 1),)
    with pytest.raises(InputError, match="start: unknown state"):
        model.replace(start="nowhere")


def test_a_terminal_state_that_only_the_old_start_named_is_kept():
    model = cx.load(COIN.to_dict() | {"start": {"s": 0.5, "end": 0.5}, "terminal": ["end"]}).replace(start="uniform")
    assert model.start == ((0, 1),)
    assert cx.load(model.to_dict()) == model


def test_a_file_asks_for_horizons_and_episodes():
    model = cx.load(COIN.to_dict() | {"check": {"horizons": "all", "episodes": 2}})
    assert cx.load(model.to_dict()).check_options == ("all", 2)
    with pytest.raises(InputError, match="check: episodes is 0"):
        cx.load(COIN.to_dict() | {"check": {"episodes": 0}})


def test_a_horizon_of_400_digits_is_refused():
    with pytest.raises(LimitError, match="the horizon has 400 digits"):
        COIN.replace(horizon="1" * 400)
