import pickle
from dataclasses import FrozenInstanceError
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import fmpq

from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError, NoAnswerError
from cisexact.model.catalog import catalog, init
from cisexact.model.chains.reachability import coverage_gaps, reachable_states
from cisexact.model.io.files import write_whole
from cisexact.model.loading import load


def row(state, action, following, **rest):
    return {"state": state, "action": action, "next": following, **rest}


def bandit(**changes):
    rows = [row("s", action, "s", reward=reward) for reward, action in enumerate("abc")]
    return load({"start": "s", "transitions": rows, "target": "uniform", "behavior": "uniform", **changes})


def targets(model, t=1):
    return [choice.target for choice in model.table(t)[0]]


def corridor(**changes):
    rows = [row(n, action, n + move) for n in range(4) for action, move in [("go", 1), ("stay", 0)]]
    policies = {"target": "uniform", "behavior": "uniform"}
    return load({"start": 0, "terminal": [4], "transitions": rows, **policies, **changes})


@pytest.mark.parametrize(
    "tenth",
    [0.1, "0.1", "1/10", Fraction(1, 10), Decimal("0.1"), np.float64(0.1), np.float32(0.1), sympy.Rational(1, 10)],
    ids=repr,
)
def test_every_kind_of_number_is_read_exactly(tenth):
    model = bandit(discount=tenth, horizon=np.int64(2))
    assert (model.discount, model.rounding, model.horizon) == (fmpq(1, 10), 0, 2)
    assert model == bandit(discount="2/20", horizon=2)


def test_sympy_entries_are_parameters():
    p = sympy.Symbol("lambda")
    model = bandit(parameters={p.name: "(0, 1)"}, target={"*": {"a": p**2, "c": 1 - p**2}})
    assert targets(model.at({"lambda": 0.5})) == [fmpq(1, 4), 0, fmpq(3, 4)]


def test_long_floats_become_simple_fractions_and_quoted_ones_stay():
    model = bandit(discount=1 - 0.95)
    assert (model.discount, model.rounding) == (fmpq(1, 20), fmpq(44, 10**18))
    assert bandit(discount="0.050000000000000044").discount == fmpq(50000000000000044, 10**18)
    assert bandit(discount=1.2345678901234567e-30).discount > 0
    assert targets(bandit(target={"*": dict.fromkeys("abc", np.float32(1 / 3))})) == [fmpq(1, 3)] * 3


def test_sympy_floats_are_read_like_python_floats():
    model = bandit(discount=sympy.Float(1 - 0.95))
    assert (model.discount, model.rounding) == (fmpq(1, 20), fmpq(44, 10**18))


def test_integer_names_may_be_spelled_as_text_or_floats():
    model = bandit(start="0", transitions=[row(0.0, np.int64(1), "0"), row("0", 2, np.float64(0))], target={0: 2})
    assert (model.states, model.actions, targets(model)) == ((0,), (1, 2), [0, 1])


def test_row_of_floats_is_rescaled_and_the_change_recorded():
    written = [fmpq(1234567890123457, 10**16), fmpq(8765432109877543, 10**16)]
    model = bandit(target={"*": {"a": 0.1234567890123457, "b": 0.8765432109877543}})
    rescaled = [value / (1 + fmpq(1, 10**13)) for value in written]
    assert targets(model) == [*rescaled, 0]
    assert model.rounding == written[1] - rescaled[1]
    with pytest.raises(InputError, match="not 1"):
        bandit(target={"*": {"a": 0.1234567890123457, "b": 0.8765432109977543}})
    with pytest.raises(InputError, match="not 1"):
        bandit(target={"*": {"a": "0.1234567890123457", "b": "0.8765432109877543"}})


def test_outcomes_merge_only_when_reward_and_next_state_agree():
    rows = [row("s", "a", "s", probability="1/4", reward=reward) for reward in (1, 2, "2/2", 1.0)]
    assert bandit(transitions=rows).table(1)[0][0].outcomes == ((0, fmpq(3, 4), 1), (0, fmpq(1, 4), 2))


def test_stationary_model_has_one_table_of_shared_entries():
    model = load("ring-5")
    assert not model.depends_on_step
    assert model.table(1) is model.table(10**9)
    assert model.table(1)[0][0].outcomes[0].probability is model.table(1)[3][1].outcomes[0].probability


def test_later_steps_are_checked_on_use():
    model = bandit(horizon=20, target={"*": {"a": "t/10", "b": "1 - t/10"}})
    assert targets(model, 10) == [1, 0, 0]
    with pytest.raises(InputError, match=r"state 's', action 'b'.* = -1/10 at t = 11 is negative"):
        model.table(11)


def test_free_and_at_make_new_models():
    model = load("counterexample-a")
    free = model.free("p")
    assert (free.free_parameters, targets(free)) == (("p",), [variable("p"), 1 - variable("p")])
    assert targets(free.at(p="3/4")) == [fmpq(3, 4), fmpq(1, 4)]
    assert free.at(p=0.6) == model != free
    assert hash(free.at(p=0.6)) == hash(model)
    copy = pickle.loads(pickle.dumps(free))
    assert (copy, copy.table(1), copy.source) == (free, free.table(1), "counterexample-a")
    with pytest.raises(FrozenInstanceError):
        model.source = "other"


def test_replace_takes_every_form_of_policy(tmp_path):
    (tmp_path / "bare.json").write_text('{"s": {"a": 0.1, "c": 0.9}}')
    (tmp_path / "keyed.toml").write_text('[Target]\n"*" = { a = 0.1, c = 0.9 }')
    forms = ["1/10, 0, 0.9", [0.1, 0, 0.9], {"s": {"a": 0.1, "c": 0.9}}, tmp_path / "bare.json"]
    for form in [*forms, str(tmp_path / "keyed.toml")]:
        assert targets(bandit().replace(target=form)) == [fmpq(1, 10), 0, fmpq(9, 10)]
    assert targets(bandit().replace(target="b")) == [0, 1, 0]
    assert bandit(target={"s": "b"}).replace(target="uniform") == bandit()
    model = bandit().replace(horizon=4, discount="0.5", name="new", weights="1,2,3")
    assert (model.horizon, model.discount, model.name, model.lookup("weights", 1, 0, 2)) == (4, fmpq(1, 2), "new", 3)
    with pytest.raises(InputError, match=r"Give 3 numbers .* a, b, c"):
        bandit().replace(behavior="1/2,1/2")


def test_missing_table_entries_are_named():
    model = bandit(q_estimate={"s": [{"a": 1}]})
    assert (model.has_table("q_estimate"), model.has_table("weights"), model.depends_on_step) == (True, False, True)
    for t, action, message in [(1, 1, "action 'b': there is no entry"), (2, 0, "no entry for step 2")]:
        with pytest.raises(InputError, match=message):
            model.lookup("q_estimate", t, 0, action)


def test_horizon_is_resolved_or_refused():
    model = bandit(horizon=2, target={"s": ["a", "b", "c"]})
    assert (model.resolve_horizon(None), model.resolve_horizon(3)) == (2, 3)
    for subject, horizon, message in [(model, 4, "ends at step 3"), (model, 0, "at least 1"), (bandit(), None, "-T")]:
        with pytest.raises(InputError, match=message):
            subject.resolve_horizon(horizon)


def test_validity_tells_the_roles_apart():
    parameters = dict.fromkeys(["p", "q", "g", "unused"], "(-5, 5)")
    policies = {"target": {"*": {"a": "p", "b": "1 - p"}}, "behavior": {"*": {"a": "q", "b": "1 - q"}}}
    model = bandit(parameters=parameters, discount="g", **policies)
    assert model.validity(1) == ("0 <= g <= 1", "0 <= p <= 1", "0 < q < 1")
    assert model.validity(1, strict_target=True) == ("0 <= g <= 1", "0 < p < 1", "0 < q < 1")
    assert model.at(p=1, q="1/2", g=1).validity(1) == ()


def test_validity_follows_steps_and_denominators():
    model = bandit(parameters={"q": "(0, 1)"}, behavior={"*": {"a": "q*t", "b": "1 - q*t"}})
    assert model.validity(5) == ("0 < q < 1/5",)
    model = bandit(parameters={"r": "(-inf, inf)"}, transitions=[row("s", "a", "s", reward="1/(r - 2)")])
    assert model.validity(1) == ("r != 2",)


def test_reachable_states_follow_policy_and_horizon():
    model = corridor(target={"*": "go", 2: "stay"})
    assert [reachable_states(model, "behavior", T) for T in (1, 2, 10**9, None)] == [{0}, {0, 1}, *[set(range(5))] * 2]
    assert reachable_states(model, "target", None) == {0, 1, 2}
    waiting = corridor(target={"*": ["stay", "stay", "go", "stay"]})
    assert [reachable_states(waiting, "target", T) for T in (3, 4, None)] == [{0}, {0, 1}, {0, 1}]
    with pytest.raises(NoAnswerError):
        reachable_states(corridor(target={"*": {"go": "1/t", "stay": "1 - 1/t"}}), "target", None)


def test_coverage_gaps_are_those_that_episodes_meet():
    model = corridor(behavior={"*": "uniform", 1: "stay", 3: "stay"})
    assert (coverage_gaps(model, 1), coverage_gaps(model, 2), coverage_gaps(model, None)) == ((), ((1, 0),), ((1, 0),))
    late = corridor(behavior={"*": "uniform", 1: ["stay", "uniform", "uniform", "go"]})
    assert (coverage_gaps(late, 3), coverage_gaps(late, 4)) == ((), ((1, 1),))


@pytest.mark.parametrize("entry", catalog(), ids=lambda entry: entry.name)
def test_catalog_text_is_the_catalog_model(entry, tmp_path):
    write_whole(tmp_path / "copy.toml", catalog(entry.name))
    model = load(tmp_path / "copy.toml")
    assert model == load(entry.name) == load(model.to_dict())
    assert (model.name, model.description) == entry


def test_circle_repeated_forms_and_starter(tmp_path):
    circle = load("circle")
    assert circle.start == tuple((state, fmpq(1, 5)) for state in range(5))
    assert circle.table(1)[4] == (
        (0, fmpq(3, 5), fmpq(2, 5), ((0, 1, 1),)),
        (1, fmpq(2, 5), fmpq(3, 5), ((3, 1, 0),)),
    )
    for letter in "abc":
        model = load(f"counterexample-{letter}-repeated")
        assert (model.terminal, [choice.outcomes[0].next for choice in model.table(1)[1]]) == (set(), [0, 0])
    write_whole(tmp_path / "starter.toml", init())
    assert targets(load(tmp_path / "starter.toml")) == [fmpq(3, 5), fmpq(2, 5)]


def test_interrupted_write_keeps_the_old_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = tmp_path / "out.txt"
    write_whole(path, b"old")
    monkeypatch.setattr(type(path), "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    with pytest.raises(InputError, match="cannot write"):
        write_whole(tmp_path / "missing" / "out.txt", "new")
