"""One small certificate for each condition in the checker, which would come out otherwise without that condition."""

import sys
from fractions import Fraction

import pytest
import sympy

import cisexact as cx
from cisexact import checker
from support.forging import forged, region

A, COIN = cx.load("counterexample-a"), cx.load("coin")
P, PQ = COIN.free("p"), COIN.free("p", "q")
ROWS = COIN.to_dict()["transitions"]
TIMED = cx.load(COIN.to_dict() | {"transitions": [row | {"reward": f"{row['reward']} / t"} for row in ROWS]})


def answer(document):
    """The exception's name and message, or else "accepted"."""
    try:
        checker.check(document)
    except (checker.Rejected, checker.Beyond) as error:
        return f"{type(error).__name__}: {error}"
    return "accepted"


def edited(document, **model):
    """With entries in its model that the package might refuse to load."""
    return document | {"model": document["model"] | model}


def onward(statement, *hints, model=COIN, **fields):
    tails = [{"relation": 0, "at": None, "first": 1, "step": 1} | hint for hint in hints]
    return forged(model, statement, "all", argument={"tails": tails}, **fields)


def peeled(*roots, **fields):
    return {"factors": [[root, 0] for root in roots], "radicand": 0} | fields


def form(*terms, start=1):
    """The sum of coefficient * root^k over (coefficient, root)."""
    parts = [{"polynomial": [-z, 1], "coefficients": [[c]], "discs": [[z, 0, 0, z]]} for c, z in terms]
    return {"closed_form": parts, "start": start}


def at(model, statement, horizons=1, horizon=None, **witness):
    return forged(model, statement, horizons, "disproved", witness=witness, horizon=horizon)


def listed(statement, horizon=1, rows=2, value="1", **traits):
    """With an estimator that has this value on the paths of one step."""
    paths = [{"paths": [["s", x, r, "s"]], "value": value} for x, r in (("a", 1), ("b", 0))][:rows]
    own = {"policy": "behavior", "joint": False, "tables": [{"horizon": 1, "at": None, "rows": paths}]}
    return forged(COIN, statement, horizon, estimators={"mine": own | traits})


def recurrent(coefficient, marginal=True, policy="behavior"):
    document = listed("Mean(mine) == 1", value={"x": {"x": coefficient}}, output="x", policy=policy)
    document["estimators"]["mine"]["tables"][0] |= {"horizon": None, "start": {"x": 1}, "marginal": marginal}
    return document


def tied(statement, reward="1/2"):
    """One action pays p or else this reward. The table gives 0 for the first and 1 for the second, so 0 for a tie."""
    rows = [{"paths": [["s", "a", r, "s"]], "value": x} for x, r in enumerate(("p", reward))]
    own = {"policy": "behavior", "joint": False, "tables": [{"horizon": 1, "at": None, "rows": rows}]}
    transitions = [ROWS[0] | {"probability": "1/2", "reward": r} for r in ("p", reward)]
    policies = {role: {"s": {"a": 1}} for role in ("target", "behavior")}
    return edited(forged(P, statement, 1, estimators={"mine": own}), transitions=transitions, **policies)


def several(statement, *points):
    document = forged(PQ, statement, 1)
    question, points = checker.Question(document), [{"p": p, "q": "1/2"} for p in points]
    cases = [(place, True if outcome is False else outcome) for place, outcome in map(question.case, points)]
    return document | {"argument": {"points": points, "smtlib": question.smtlib(cases)}}


def named(name, statement="T > 0"):
    return edited(forged(COIN, statement, 1), parameters=COIN.to_dict()["parameters"] | {name: "(0, 1)"})


EVERYWHERE = {role: {"*": COIN.to_dict()[role]["s"]} for role in ("target", "behavior")}
WAITING = [ROWS[0] | {"state": "u", "next": "u", "reward": 0}, ROWS[1] | {"state": "u"}]
LEAKY = {"transitions": [*ROWS, *WAITING], "start": {"u": 1}, **EVERYWHERE}
NEVER = [*ROWS, ROWS[0] | {"next": "u", "probability": 0, "reward": -1}, *WAITING]
SCHEDULE = {"s": [{"a": 1, "b": 0}, {"a": 0, "b": 1}]}

READING = [
    (forged(COIN, "T > 0", 1, episodes=True), "Rejected: True is not a whole number"),
    (forged(COIN, "Var(IS) < 0", 1, episodes=-1), "Rejected: -1 is not a whole number"),
    (forged(COIN, "(1 < > 0", 1), "Rejected: a parenthesis is not closed"),
    (edited(forged(COIN, "T > 0", 1), discount="1 2"), "Beyond: '1 2' cannot be read"),
    (forged(COIN, "T > 0 or T > 0", 1), "Beyond: a statement cannot be read"),
    (at(COIN, "1/0 > 0 or T > 0"), "Beyond: a statement cannot be read"),
    (forged(COIN, "1e-000001 == 1/10", 1), "accepted"),
    (forged(COIN, "1e9999999999 > 0", 1), "Beyond: a power is too large"),
    (forged(COIN, "T", 1), "Beyond: a statement cannot be read"),
    (forged(COIN, "4^(1/2) == 1", 1), "Beyond: an exponent is not an integer"),
    (forged(P, "4^p > 0", 1), "Beyond: an exponent is not an integer"),
    (forged(COIN, "(2^300000 * 2^300000)^2 > 0", 1), "accepted"),
    (forged(COIN, "Bia\u017f(IS) > 0", 1), "Rejected: it is damaged"),  # Its long s is no s, and it is no Var either.
    (edited(forged(COIN, "value == 0", 1), terminal="stop"), "Rejected: the terminal states are not a list"),
    (forged(COIN, "T > 0", 1, format=3), "Rejected: its format"),
    (forged(COIN, "T > 0", 1, horizon=1), "Rejected: a proof has a witness"),
    (forged(COIN, "T < 0", "1,3..2"), "Rejected: a range of horizons is empty"),
    (forged(COIN, "T > 0", f"1..{10**12}"), "Beyond: it follows at most"),
    (forged(COIN, "theorem-4-upper without luck", 1), "Rejected: a hypothesis is unknown"),
    (forged(COIN, "theorem-4-upper", 1, hypotheses=[]), "Rejected: it misstates the hypotheses"),
    *((named(name), "Rejected: a name is not allowed") for name in ("t", "T", "2", "p·q")),
    (named("value", "value > 0"), "Rejected: 'value' has two meanings"),
    (named("value"), "accepted"),
    (named("value", "theorem-4-upper"), "accepted"),
]
MODELS = [
    (edited(forged(COIN, "T > 0", 1), discount=2), "Rejected: there is nothing to judge: the discount"),
    (edited(forged(COIN, "T > 0", 1), start={"s": "1/2"}), "Rejected: there is nothing to judge: a row"),
    (edited(forged(COIN, "value == 1", 2), target=SCHEDULE), "accepted"),
    (edited(forged(COIN, "theorem-6-repaired", 1), transitions=NEVER, **EVERYWHERE), "accepted"),
    (forged(TIMED, "value == 9/8", 2), "accepted"),
    (forged(A, "value == 7/5", 2001), "accepted"),
    (edited(forged(A, "T > 0", 2001), q_estimate={"*": {"a": "t"}}), "Beyond: it follows at most"),
    (onward("value >= 0", peeled(1, step=2001)), "Beyond: it follows at most"),
    (onward("2^T > 1", form((2, 2), (-1, 1), start=2001)), "Beyond: it follows at most"),
    (edited(forged(COIN, "Var(DR) >= 0", 1), q_estimate={"s": {"a": 1}}), "Beyond: an entry of Q is missing"),
    (edited(forged(COIN, "T > 0", 1), weights={"s": {"a": "1/(4*p - 3)"}}), "accepted"),
    (edited(at(P, "T < 0", p="3/4"), weights={"s": {"a": "1/(4*p - 3)"}}), "Rejected: there is nothing to refute"),
    (edited(at(COIN, "Var(ASIS) < 0"), weights={"s": {"a": "1/(4*p - 3)"}}), "Beyond: the definition of ASIS"),
    (edited(at(COIN, "corollary-5 without weights"), weights={"s": {"a": "1/0"}}), "Beyond: the definition of ASIS"),
    (forged(A, "Bias(DR) == 0", 3), "accepted"),
    (forged(COIN, "Var(MAGIC) >= 0", 1), "Beyond: 'MAGIC' is not known"),
    (forged(COIN, "Var(TIS) >= 0", 1), "Beyond: 'TIS' is not known"),
    *((forged(COIN, f"Var(SOPE:{n}) >= 0", 1), "Beyond: SOPE:n needs") for n in ("-1", "101")),
    (forged(COIN, "Var(WIS) >= 0", 1, episodes=1001), "Beyond: there are too many samples"),
    (forged(COIN, "Var(WIS) >= 0", 3, episodes=100), "Beyond: there are too many samples"),
    (edited(forged(COIN, "corollary-5 without stationary", 1), target=SCHEDULE), "Rejected: there is nothing to judge"),
    (edited(forged(COIN, "corollary-5", 1), **LEAKY), "Beyond: a transient state"),
    (edited(forged(COIN, "corollary-5 without bounded-weights", 1), **LEAKY), "accepted"),
]
OWN = [
    (listed("Mean(mine) == 1"), "accepted"),
    (listed("Mean(mine) == 1", horizon=2), "Beyond: mine has no table"),
    (listed("Mean(mine) == 1", rows=1), "Beyond: mine lacks a path"),
    (listed("Mean(mine) == 1", value="1/0"), "Beyond: the definition of mine divides by zero"),
    (listed("AVar(mine) >= 0", joint=True), "Beyond: mine is defined for one n only"),
    (tied("Var(mine) > 0"), "Rejected: the statement is false at p = 1/2"),
    (tied("Var(mine) > 0", "1 - p^2"), "Rejected: the statement is false next to p"),
    (tied("Var(mine) > 0", "2"), "accepted"),
    (recurrent("w(t)"), "accepted"),
    # The bound on the order must know of w_t, which has no meaning under the target.
    (recurrent("w(t)", marginal=False), "Rejected: it is damaged"),
    (recurrent("w(t)", policy="target"), "Rejected: it is damaged"),
]
NOT_RECURRENT = f"Beyond: {checker.NOT_RECURRENT}"
NOT_MONIC = {"start": 1, "closed_form": [{"polynomial": [-2, 2], "coefficients": [[1]], "discs": [[1, 0, 0, 1]]}]}
HORIZONS = [
    *((onward(f"{x} >= 0"), NOT_RECURRENT) for x in ("2^(T*T)", "T^T", "0^T", "1/T")),
    (onward("Var(PDIS)^999 >= 0", form()), "Beyond: it follows at most"),
    (onward("corollary-5"), NOT_RECURRENT),
    (onward("Var(SIS) >= 0", model=cx.load("ring-5")), "Beyond: the marginal ratios w_t do not repeat"),
    (onward("Var(WIS) >= 0"), "Beyond: it has no recurrence for WIS"),
    (onward("value > 0", peeled(1, 1), model=TIMED), "Beyond: the model depends on the step"),
    (onward("1 > 0", NOT_MONIC), "Rejected: a closed form is damaged"),
    (onward("1 > 0 and 9 > T", peeled(1)), "Beyond: no argument"),
    (onward("1 > 0", peeled(1, step=2), form((7, 1)) | {"step": 2}, peeled(1, step=2, first=2)), "accepted"),
    (onward("p > 0", form((7, 1)) | {"at": {"p": "2"}}, peeled(1), model=P), "accepted"),
    (onward("2^T < 99", form((2, 2), (-99, 1), start=7)), "Rejected: the statement is false"),
    (onward("2^T < 99", form((2, 2), (-99, 1), start=7), verdict="disproved", witness={}), "accepted"),
    # It is true at the witness's horizon, though false later.
    (onward("2^T < 99", form((2, 2), (-99, 1), start=7), verdict="disproved", witness={}, horizon=1), "Rejected"),
]
PARAMETERS = [
    (at(P, "p > 1", p="sqrt(2)^3/4"), "Beyond: 'sqrt(2)^3/4' cannot be read"),
    (at(P, "p > 1", p="sqrt(2)/2 + 0/(sqrt(2)^2 - 2)"), "Beyond: 'sqrt(2)/2 + 0/(sqrt(2)^2 - 2)' cannot be read"),
    (at(P, "p > 1", p="CRootOf(4*x^2 - 1, 1)"), "Beyond: 'CRootOf(4*x^2 - 1, 1)' is not in its simplest form"),
    (at(P, "p > 1", p="1/2", q="1/2"), "Rejected: the witness does not give each free parameter"),
    (at(PQ, "p > 1", p="sqrt(2)/2", q="1/2"), "Beyond: the witness has an irrational value among several"),
    (at(P, "p > 1/2", p="1/4") | {"refuted_region": region("(0; 1/2]")}, "accepted"),
    (at(P, "p > 1/2", p="1/4") | {"refuted_region": region("(0; 3/5]")}, "Rejected: the statement is not false"),
    (at(P, "p > 1/2", p="1/4") | {"proved_region": region("[1/2; 1)")}, "Rejected: the statement is false"),
    (at(P, "p > 1", p="1/4") | {"region": []}, "accepted"),
    (forged(COIN, "T > 0", 1, region=[]), "Rejected: only one free parameter"),
    (forged(P, "2^(1/p) > 0", 1) | {"model": P.assume("p == 1/2").to_dict(), "assumptions": ["p == 1/2"]}, "accepted"),
    (several("p > 1/2", "3/4"), "Unsolved"),
    (several("p > 1/2", "3/4", "1/4"), "Rejected: the statement is false at (1/4, 1/2)"),
    (several("p > 1/2", "2"), "Rejected: there is nothing to judge"),
]


@pytest.mark.parametrize(("document", "expected"), READING + MODELS + OWN + HORIZONS + PARAMETERS)
def test_each_condition_is_needed(document, expected):
    assert answer(document)[: len(expected)] == expected


@pytest.mark.parametrize(("name", "horizon", "problem"), [("WPDIS", 6, "paths"), ("RCIS", 40, "returns")])
def test_sums_over_paths_have_limits(name, horizon, problem, monkeypatch):
    monkeypatch.setattr(checker, "MAX_OUTCOMES", 50)
    assert answer(forged(COIN, f"Var({name}) >= 0", horizon)).startswith(f"Beyond: there are too many {problem}")


def test_a_failure_in_the_end_refutes_no_bound_whose_hypothesis_may_fail_by_then(monkeypatch):
    monkeypatch.setitem(checker.BOUNDS, "theorem-2", ("2^T < 99", ("term-covariances",)))
    document = onward("theorem-2", form((2, 2), (-99, 1), start=7), verdict="disproved", witness={})
    assert answer(document) == NOT_RECURRENT


@pytest.mark.parametrize("found", [[(2, 3)], [(3, 3), (-3, -3)]], ids=["no root", "out of order"])
def test_the_roots_that_sympy_isolates_are_tested(found, monkeypatch):
    square = checker.algebraic("sqrt(2)" if len(found) > 1 else "sqrt(50)")[0]
    pairs = [(sympy.Integer(low), sympy.Integer(high)) for low, high in found]
    monkeypatch.setattr(sympy, "intervals", lambda *_, **__: [(pair, {0: 1}) for pair in pairs])
    with pytest.raises(checker.Beyond, match="not apart"):
        checker.cut_line([square])


def test_a_cut_may_have_more_digits_than_str_will_write():
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(640)
    try:
        assert answer(forged(P, "p < 10^641", 1)) == "accepted"
    finally:
        sys.set_int_max_str_digits(limit)


def test_a_formula_times_a_sequence_is_a_sequence():
    assert checker.Place([Fraction(1)]).variables()[0] * checker.Order(3) == checker.Order(3)
