"""Every estimator against every question. A cell is an answer that enumeration confirms, or a stated refusal.

The table that is pinned here is the one in the manual. To print it anew: ``cd tests && python test_combinations.py``.
"""

from fractions import Fraction as F
from functools import cache
from math import prod
from pathlib import Path

import numpy as np
import pytest
import sympy

import cisexact as cx
from cisexact import budget
from cisexact.claims.proofs import all_horizons, prove as proving
from support.plain_estimators import Plain, Slope
from support.rewrites import REWRITES

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "estimators" / "combinations.md"
T, P = 3, F(3, 5)
MOVES = ["s a s 1 1", "s b u 1 0", "u a u 1/2 0", "u a s 1/2 0", "u b s 1 1"]
pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")


def target(p):
    return {"s": {"a": p, "b": 1 - p}, "u": {"a": F(1, 3), "b": F(2, 3)}}


DOCUMENT = {
    "horizon": T,
    "discount": F(1, 2),
    "start": {"s": 1},
    "transitions": [
        {"state": s, "action": a, "next": n, "probability": F(p), "reward": r}
        for s, a, n, p, r in map(str.split, MOVES)
    ],
    "target": target(P),
    "behavior": {"s": {"a": F(1, 2), "b": F(1, 2)}, "u": {"a": F(1, 4), "b": F(3, 4)}},
}
MODEL = cx.load(
    DOCUMENT
    | {"parameters": {"p": {"range": "(0, 1)", "default": P}}, "target": target(P) | {"s": {"a": "p", "b": "1 - p"}}}
    | {"weights": {"*": 2}}
)
FREE = MODEL.free("p")


class Enumerated(Plain):
    def estimate(self, name, sample):
        if name in ("ON", "ASIS"):
            return (1 if name == "ON" else 2) * sum(self.rewards(sample[0]))
        return super().estimate(name, sample)


def by_function(episode):
    return prod(episode.ratios) * episode.discounted_return


OWN = {
    "your `Recurrence`": (cx.Estimator("own", recurrence=REWRITES["SOPE:1"].recurrence), "SOPE:1"),
    "your function": (cx.Estimator("own", by_function), "IS"),
}
BUILT_IN = "IS PDIS SIS ON SOPE:1 ASIS DR DRL RCIS CLIP:1 TIS:1 WIS WPDIS WDR"
ESTIMATORS = {name: (name, name) for name in BUILT_IN.split()} | OWN


@cache
def truth(name, episodes=1, p=P, horizon=T):
    """The mean and the variance, by enumeration."""
    document = DOCUMENT | ({"behavior": target(p)} if name == "ON" else {})
    mean, variance = Enumerated(document, horizon, target(p)).moments(name, episodes if name[0] == "W" else 1)
    return mean, variance if name[0] == "W" else variance / episodes


def holds(enclosure, number):
    return F(str(enclosure.lower)) <= number <= F(str(enclosure.upper))


def named(estimator):
    """The name in a statement, and the keywords that make it known."""
    return (estimator, {}) if isinstance(estimator, str) else (estimator.name, {"estimators": [estimator]})


def decided(proof):
    if proof.verdict == "undecided":
        raise cx.NoAnswerError(proof.reason)
    return proof


def answer(result):
    (one,) = result.estimators.values()
    if isinstance(one, cx.Unanswered):
        raise one.error
    return one


def exact(estimator, name):
    found = cx.moments(MODEL, estimator)
    assert (found.mean, found.variance) == truth(name) == (found.mean, cx.variance(MODEL, estimator, engine="paths"))


def parameters(estimator, name):
    found = cx.variance(FREE, estimator)
    assert found.subs(sympy.Symbol("p"), sympy.Rational(2, 7)) == truth(name, p=F(2, 7))[1]


def interval(estimator, name):
    assert holds(cx.variance(MODEL, estimator, episodes=2, arithmetic="interval"), truth(name, 2)[1])


def episodes(estimator, name):
    assert cx.variance(MODEL, estimator, episodes=2) == truth(name, 2)[1]


def asymptotic(estimator, name):
    expected = truth(name)[1]
    if name[0] == "W":  # The variance of the influence of one more episode, in a sample that is the whole law.
        plain = Enumerated(DOCUMENT, T)
        law = {path: plain.chance(path, plain.behavior) for path in plain.dynamics}

        def influence(path):
            def weighted(family, setting, one, weights=Plain._weights):
                share = Slope(law[one], (one == path) - law[one])
                return [share * w for w in weights(plain, family, setting, one)]

            plain._weights = weighted
            return plain.estimate(name, tuple(law)).slope

        expected = sum(chance * influence(path) ** 2 for path, chance in law.items())
    assert cx.moments(MODEL, estimator, episodes="inf").asymptotic_variance == expected


def gradient(estimator, name):
    found = cx.moments(MODEL, cx.gradient(estimator, "p"))
    if name == "ON":  # REINFORCE is the gradient of IS on policy.
        document, name = DOCUMENT | {"behavior": target(P)}, "IS"
    else:
        document = DOCUMENT
    plain = Enumerated(document, T, target(Slope(P, F(1))))
    assert (found.mean, found.variance) == plain.moments(name, read=lambda x: Slope.of(x).slope)


def arrays(estimator, name):
    moves = np.array([np.eye(2), [[0.5, 0.5], [1, 0]]])
    policies = {"target": [[0.6, 0.4], [1 / 3, 2 / 3]], "behavior": [[0.5, 0.5], [0.25, 0.75]]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(budget, "EXACT_TRANSITIONS", 0)
        model = cx.from_arrays(moves, np.eye(2), layout="SAS", start=[1, 0], discount=0.5, horizon=T, **policies)
    assert isinstance(model, cx.ArrayModel)
    assert holds(cx.variance(model, estimator, arithmetic="interval"), truth(name)[1])


def formula(estimator, name):
    found = answer(cx.formulas(MODEL, [estimator])).to_dict()
    if found["variance"] is not None:
        horizon = max(T, found["valid_from"])
        value = cx.parse(found["variance"]).subs(cx.T, horizon)
        assert sympy.simplify(value.doit() - truth(name, horizon=horizon)[1]) == 0
        return "closed form"
    (one,) = found["expansions"]
    horizon = max(12, one["valid_from"])
    rest = cx.variance(MODEL, estimator, horizon) - cx.parse(one["exact"]).subs(cx.T, horizon)
    slack = F(one["remainder"]["coefficient"]) * F(one["remainder"]["rate"]) ** horizon
    assert F(one["constant"]["lower"]) - slack <= rest <= F(one["constant"]["upper"]) + slack
    return "expansion"


def limit(estimator, name):
    found = answer(cx.compare(MODEL, [estimator], "inf")).to_dict()
    value = F(found["variance"] or found["enclosure"]["variance"]["lower"]) if found["variance"] != "oo" else None
    late, later = (cx.variance(MODEL, estimator, horizon) for horizon in (40, 60))
    assert later > 2 * late if value is None else abs(value - later) < F(1, 10**9)
    growth = answer(cx.growth(MODEL, [estimator]))
    assert growth.kind == ("exponential" if value is None else "bounded")


def prove_over_p(estimator, name):
    (text, options), variance = named(estimator), truth(name)[1]
    proof = decided(cx.prove(FREE, f"Var({text}) == {variance}", timeout=None, **options))
    assert proof.verdict == "proved" or {"3/5"} <= {one["lower"] for one in proof.to_dict()["region"]}
    assert proof.verdict == ("proved" if truth(name, p=F(2, 7))[1] == variance else "disproved")


def prove_all_horizons(estimator, name, model=MODEL):
    text, options = named(estimator)
    assert decided(cx.prove(model, f"Var({text}) <= 9 * 3^T", "all", timeout=None, **options)).verdict == "proved"
    false = cx.prove(model, f"Var({text}) < {truth(name)[1]}", "all", timeout=None, **options)
    at = {"p": F(str(false.witness["p"]))} if false.witness else {}
    assert truth(name, horizon=false.horizon, **at)[1] >= truth(name)[1]


def check_and_verify(estimator, name):
    text, options = named(estimator)
    statement = f"Var({text}) == {truth(name, 2)[1]}"
    assert cx.check(MODEL, statement, episodes=2, **options).passed
    proof = cx.prove(MODEL, statement, episodes=2, timeout=None, **options)
    assert "\\begin{document}" in cx.latex_proof(proof)
    found = cx.verify(cx.certificate(proof), timeout=None)
    assert found.verdict == "verified"
    return "independent" if found.independent else "recomputed"


def advise(estimator, name):
    found = answer(cx.advise(MODEL, 1, "1/2", estimators=[estimator])).to_dict()
    if name[0] == "W":
        assert F(found["variance"]) == cx.moments(MODEL, estimator, episodes="inf").asymptotic_variance
    else:
        assert F(found["variance"]) == truth(name)[1]


def explain(estimator, name):
    assert F(answer(cx.explain(MODEL, [estimator])).to_dict()["variance"]) == truth(name)[1]


QUESTIONS = {
    "exact": exact,
    "`--free`": parameters,
    "`--episodes N`": episodes,
    "`--episodes inf`": asymptotic,
    "interval": interval,
    "array model": arrays,
    "`--gradient`": gradient,
    "`formula`": formula,
    "`growth`, `-T inf`": limit,
    "`prove --free`": prove_over_p,
    "`prove` all T": prove_all_horizons,
    "`prove --free` all T": lambda estimator, name: prove_all_horizons(estimator, name, FREE.assume("1/2 <= p <= 3/5")),
    "`check`, `verify`": check_and_verify,
    "`advise`": advise,
    "`explain`": explain,
}


def shorter(attempt, horizons, searched=all_horizons.searched):
    return searched(attempt, horizons[:T])


def cell(row, column):
    try:
        with pytest.MonkeyPatch.context() as patch:  # Before each refusal, prove looks for a counterexample.
            patch.setattr(all_horizons, "searched", shorter)
            patch.setattr(proving, "searched", shorter)
            return QUESTIONS[column](*ESTIMATORS[row]) or "yes"
    except cx.CisexactError as refusal:
        assert refusal.__cause__ is None, "a failure inside an estimator is no refusal"
        assert len(str(refusal).split()) > 5, "a refusal gives its reason"
        return "no"


@cache
def pinned():
    """The cells of the manual's tables."""
    cells, columns = {}, []
    for line in PAGE.read_text(encoding="utf-8").splitlines():
        row, *rest = [part.strip() for part in line.strip("|").split("|")]
        columns = rest if row == "Estimator" else columns
        cells |= {(row, column): one for column, one in zip(columns, rest, strict=False) if row in ESTIMATORS}
    return cells


@pytest.mark.parametrize("column", QUESTIONS)
@pytest.mark.parametrize("row", ESTIMATORS)
def test_cell(row, column):
    assert cell(row, column) == pinned()[row, column]


if __name__ == "__main__":
    for columns in (list(QUESTIONS)[:7], list(QUESTIONS)[7:]):
        print(f"| Estimator | {' | '.join(columns)} |\n|{' --- |' * (1 + len(columns))}")
        for row in ESTIMATORS:
            print(f"| {row} | {' | '.join(cell(row, column) for column in columns)} |")
        print()
