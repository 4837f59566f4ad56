"""Written proofs hold the whole argument. The expected formulas were derived by hand."""

import json
import re
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from flint import fmpq, fmpq_poly

import cisexact as cx
from cisexact.render.exports.latex.signs import isolating

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

CASES = Path(__file__).parents[1] / "support" / "cases"
A, COIN = cx.load("counterexample-a"), cx.load("coin")
AWKWARD = json.loads(json.dumps(A.to_dict()).replace("s1", r"\\input{x} % & é_ ''' \"\"\" " + "W" * 90 + "状態" * 9))
SOURCES = []
"""Every proof that a test has written, for the last test to compile."""


def coin_with(**ranges):
    source = COIN.to_dict()
    return cx.Model.from_dict(source | {"parameters": source["parameters"] | ranges})


def written(*arguments, **options):
    SOURCES.append(cx.latex_proof(cx.prove(*arguments, timeout=None, **options)))
    return SOURCES[-1].replace(r"\allowbreak", "").replace(r"\displaystyle ", "").replace(r"\,", " ").replace("  ", " ")


def test_a_counterexample_has_its_paths_its_sums_and_every_comparison():
    source = written(A, " and ".join(f"Var(IS) < {n}" for n in range(1, 15)))
    assert r"(s1, a, $1$) (s2, b, $1$) end & $\frac{1}{4}$ & $\frac{6}{25}$ & $\frac{48}{25}$" in source
    assert r"\frac{1}{4} \left(\frac{48}{25}\right)^2" in source
    assert r"f_{14}(2) = -\frac{347}{25} < 0" in source


def test_it_holds_q_the_weights_the_definitions_and_n():
    model = A.replace(q_estimate={"*": {"a": "17/19", "b": "3 + t"}})
    source = written(model, "Var(DR) <= Var(SIS)", episodes=3)
    assert r"s1 & a & $p$ & $q$ & $\frac{17}{19}$" in source
    assert r"2 & s2 & b & $1$ & $1$ & $\frac{4}{5}$ & $5$ & $\frac{241}{95}$" in source  # 3/5 · 17/19 + 2/5 · 5
    assert r"\rho_{1:t} (r_t - Q_t(s_t, a_t)) + \rho_{1:t-1} V_t(s_t)" in source
    assert "$n = 3$ independent episodes" in source
    assert r"any & s & a & $1$ & $1$ & $\frac{3}{2}$" in written(COIN, "Bias(ASIS) == 0", "1..9")


def test_each_hypothesis_is_checked_with_numbers():
    source = written(A, "theorem-2")
    assert "hypotheses, about what can happen by step $2$" in source
    assert r"1 & 1 & $\frac{1}{25}$ & $\frac{1}{25}$ & $0$" in source  # ρ r at the first step is 6/5 or 4/5.
    assert r"(H1) holds:} under $\mu$, each action that $\pi$ can take has the probability $\frac{1}{2}$" in source
    assert r"the rewards that $\mu$ can earn are $1$ and $0$" in written("theorem-6-bandit", "theorem-6")


def test_an_estimator_of_ones_own_is_listed_and_never_stands_in_for_the_value():
    own = cx.Estimator("ON", lambda episode: 7 * episode.rewards[-1])
    source = written(A, "Mean(ON) < value", estimators=[own])
    assert "(s1, a, $1$) (s2, b, $1$) end & $7$" in source
    assert r"v = \frac{7}{5}" in source


def test_a_recurrence_of_ones_own_is_defined_for_all_horizons():
    def update(x, step):
        weight = x["weight"] * min(step.ratio, Fraction(11, 10))
        return {"weight": weight, "total": x["total"] + weight * step.reward}

    own = cx.Estimator("clipped", recurrence=cx.Recurrence({"weight": 1, "total": 0}, update, "total"))
    source = written(COIN, "Mean(clipped) < 11/4", "all", estimators=[own])
    assert (
        r"(s, a, $1$) s & $\frac{11}{10} \mathrm{weight}$ & $\mathrm{total} + \frac{11}{10} \mathrm{weight}$" in source
    )
    assert r"g(k) = \left(- \frac{11}{5}\right) \left(\frac{4}{5}\right)^k" in source  # The mean is 11/4 (1 - 0.8^T).


def test_a_gradient_is_marked_as_one():
    assert r"\mathrm{E}(\partial_{p} \mathrm{IS}) = 2" in written(COIN, "Bias(IS) == 0", 2, gradient="p")


def test_the_slope_of_the_value_is_right_where_the_target_never_takes_an_action():
    """The value is pT, so its slope is T. At p = 0 no reward is ever seen, and REINFORCE is 0."""
    source = written(coin_with(p="[0, 1]").at(p=0), "Bias(ON) < value^2", 2, gradient="p")
    assert all(text in source for text in ("v' = 2$", r"\mathrm{E}(\partial_{p} \mathrm{ON}) = 0$", "v'^{2}"))
    assert set(re.findall(r"v' = (\d+)", written(coin_with(p="[0, 1]"), "value >= 0", 1, gradient="p"))) == {"1"}
    with pytest.raises(cx.NoAnswerError, match="the slope of the value has no table"):
        written(
            coin_with(p="[0, 1]").replace(target={"*": {"a": "1 - 2*p^2", "b": "2*p^2"}}), "value <= 0", 1, gradient="p"
        )


def test_a_gradient_has_the_definition_of_what_is_differentiated_and_readable_registers():
    source = written(COIN, "Mean(IS) > 0", "all", gradient="p")
    assert (r"\mathrm{IS} = \rho_{1:T} G" in source, "U+" in source) == (True, False)


def test_an_estimator_is_found_however_its_setting_is_spelled():
    """Nothing at the first step moves with p, so the slope is 0, though the mean itself is 1."""
    late = A.replace(target={"s1": {"a": "1/3", "b": "2/3"}, "s2": {"a": "p", "b": "1 - p"}})
    assert "f(1) = 0$" in written(late, "Mean(CLIP:(4)) >= 0", 1, gradient="p")
    assert r"= \min(\rho_{1:T}, \frac{3}{1 + 1}) G" in written(COIN, "Var(TIS:(3/(1 + 1))) > 0", 1)


def test_a_hypothesis_is_said_to_hold_only_as_far_as_it_was_tested():
    fading = COIN.to_dict()
    fading["transitions"][0]["reward"] = "(3 - t)/2"  # It is negative from step 4 on.
    assert "hypotheses, about what can happen by step $2$" in written(fading, "theorem-1", 2)
    rows = [("s", "u", 0), ("u", "end", 1)]  # The reward at step 2 has no weight.
    transitions = [dict(zip(("state", "next", "reward"), x, strict=True), action="a") for x in rows]
    model = {"start": "s", "terminal": "end", "transitions": transitions, "target": "uniform", "behavior": "uniform"}
    assert "can reach by step $1$ has a weight" in written(model, "corollary-5", 1)


def test_the_policies_are_given_past_the_end_of_a_list_of_q():
    source = written(COIN.replace(q_estimate={"s": [{"a": 1, "b": 0}]}), "Var(IS) > 0", 2)
    assert "s, $t > 1$ & a & $p$ & $q$ & none" in source


def test_a_value_that_is_not_admissible_has_its_reason():
    source = written(coin_with(p="[0, 2]").assume("p >= 1/10"), "value > 0", 1)
    assert r"not admissible: $p \ge \frac{1}{10}$ fails" in source
    assert "not admissible: a row is not a distribution" in source


def test_a_path_may_have_more_digits_than_str_will_write():
    assert "f(1)" in cx.latex_proof(cx.prove(COIN.at(q="1/3^9100"), "Mean(IS) > 0", 1, timeout=None))


def test_signs_stand_where_a_reader_expects_them():
    source = written(coin_with(u="[-1, 1]"), "-3*T < u", 1)
    assert r"f(T) = - 3 T - u" in source
    assert "$f(1) = u$" in written(coin_with(u="[-1, 1]"), "u > 0", 1)


def test_a_rule_holds_for_every_value_of_its_setting():
    source = written(coin_with(c="[1/2, 2]"), "Var(CLIP:c) / (2*c - 1) >= 0", 2)  # The first step is about c = 1/2.
    assert r"\bar\rho_t = \min(\rho_t, c)" in source


def test_a_long_coefficient_does_not_take_its_variable_into_the_denominator():
    source = written(COIN.at(p="0." + "123456789" * 3), "Var(IS) > 0", "all")
    assert not re.search(r"\d{9} *k", source)
    assert re.search(r"Bigr *\) *k\^\{2\}", source)


def test_the_largest_error_of_the_weights_is_taken_for_each_horizon():
    source = written(COIN.free("p").replace(weights={"*": {"a": 1, "b": 1}}), "corollary-5", "1..2")
    assert all(rf"\varepsilon_{{{horizon}}} = " in source for horizon in (1, 2))
    assert r"2 T^2 \varepsilon_T" in source


def test_names_ranges_of_one_point_and_many_episodes():
    model = json.loads(json.dumps(A.to_dict()).replace('"end"', '"over and out"'))
    assert "reaches over and out stays" in written(model, "value > 0")
    assert "which is positive" in written(coin_with(p="[1/2, 1/2]", q="(0, 1)"), "Var(IS) + p >= 0", 1)
    # E[ρ²(r - 3/4)²] = (9/4 · 1/16 + 1/4 · 9/16) / 2
    assert r"\mathrm{WIS}) = \frac{9}{64}" in written(COIN, "AVar(WIS) > 0", 1, episodes=10**6)


def test_every_early_horizon_is_shown_and_the_printed_bounds_prove_the_rest():
    source = written(COIN.at(p="3/5"), "Var(PDIS) <= Var(IS)", "all")
    degree, start = map(int, re.search(r"\$d = (\d+)\$ and \$K = (\d+)\$", source).groups())
    early = re.findall(r"(\d+) & \$(?:\\approx )?[-0]", source.partition("finite computation")[2])
    assert (list(map(int, early)), start > 24) == (list(range(1, start + 1)), True)

    def number(text):
        return Fraction(re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text))

    rows = re.findall(
        r"\$ & (\d) & \$(.*?)\$ & \$(.*?)\$ &", source.rpartition(r"$\theta$")[2].partition("bottomrule")[0]
    )
    rest = sum(number(b) * Fraction(start) ** (int(j) - degree) * number(rate) ** start for j, b, rate in rows)
    # The T² term of Var IS is 4p⁴ M^(T - 2), with M = 26/25.
    assert 0 < rest < number(re.search(r"c \\le -(.*?)\$", source)[1]) <= 4 * Fraction(3, 5) ** 4 / Fraction(26, 25)


def test_the_printed_bounds_are_rounded_up():
    source = written(COIN, "(100/307) * (301/307)^T < 1", "all")
    (row,) = re.findall(r"\$ & 0 & \$(.*?)\$ & \$(.*?)\$ & \$(.*?)\$", source)
    size, rate, share = map(Fraction, row)
    assert size >= Fraction(100 * 301, 307**2)
    assert rate >= Fraction(301, 307)
    assert share >= size * rate


def test_a_peeling_gives_each_sign_its_reason():
    source = written(COIN.free("p").assume("p >= 1/10"), "Var(PDIS) <= Var(IS)", "all")
    assert r"holds at every $T \ge 1$ if $p \in [\frac{1}{10}, \frac{1}{4}] \cup [\frac{1}{2}, 1)$" in source
    assert (
        r"is false at some $T \ge 1$ if $p \in (\frac{1}{4}, \frac{1}{2})$" in source
    )  # At T = 1 the sides are equal.
    assert r"p \ge \frac{1}{10}" in source
    assert r"h_{1}(0) = 2 p^{2} (1 - 2 p) (1 - 4 p)$" in source
    assert r"$2 p^{2} - 2 p + 1$ is positive on $(0, 1)$, since its discriminant is $-4$" in source
    # At p = x / (2 + 2x), 3 - 18p + 40p² - 40p³ is (3 + x² - x³) / (1 + x)³.
    assert r"one zero in $(0, \frac{1}{2})$, where its coefficients are $3,\ 0,\ 1,\ -1$" in source
    assert r"\xi_{1} \in (0.325401, 0.325402)" in source
    assert not any(text in source for text in ("<=", "**", "Var(PDIS)"))


def test_a_peeling_with_square_roots_gives_the_signs_of_their_parts():
    """The chance that the episode goes on has the roots of z² - pz - (1 - p)/2."""
    rows = [("a", "a", "p", 0), ("a", "b", "1 - p", 0), ("b", "a", "1/2", 0), ("b", "end", "1/2", 1)]
    transitions = [dict(zip(("state", "next", "probability", "reward"), x, strict=True), action="go") for x in rows]
    model = {"start": "a", "terminal": "end", "transitions": transitions, "target": "uniform", "behavior": "uniform"}
    source = written(model | {"parameters": {"p": "(0, 1)"}}, "value < 1", "all")
    assert r"= A + B \sqrt{\Delta}$, with $A = " in source
    assert r"$p^{2} - 2 p + 2$ is positive on $(0, 1)$, since its discriminant is $-4$" in source


def test_laws_that_agree_at_an_end_of_the_range_need_not_agree_as_formulas():
    assert r"holds at every $T \ge 1$ if $p \in [0, 1]$" in written(coin_with(p="[0, 1]"), "Var(SIS) >= 0", "all")


def test_a_region_keeps_its_edges_and_each_formula_holds_on_all_of_its_interval():
    edge = written(cx.load(CASES / "isolated-end.toml").at(q="1/3"), "Bias(IS) == 0")
    assert r"holds if $p \in [\frac{1}{2}, 1]$, and is false if $p \in \{0\}$" in edge
    assert r"Let $c \in [\frac{3}{2}, \frac{9}{4})$. Take $T = 2$" in written(COIN, "Bias(TIS:c) == 0", "1..2")
    assert r"only zero in $(0, 1)$ of $2 p^{2} - 1$" in written(COIN.free("p"), "2*value^2 <= 1", 1).replace(
        "1 - 2 p^{2}", "2 p^{2} - 1"
    )


@pytest.mark.parametrize("ends", [(0, 1), (-3, None), (None, 2), (None, None)])
@pytest.mark.parametrize(
    "coefficients", [[-2, 0, 1], [1, -10, 0, 1], [2501, -10000, 10000], [1, -400, 39999, 0, 0, -1]]
)
def test_the_changes_of_sign_count_the_zeros(coefficients, ends):
    x = sympy.Symbol("x")
    polynomial = sympy.Poly(coefficients[::-1], x)
    pieces = list(isolating(fmpq_poly(coefficients), *(None if end is None else fmpq(end) for end in ends)))
    assert [one.lower for one in pieces[1:]] == [one.upper for one in pieces[:-1]]
    assert (pieces[0].lower, pieces[-1].upper) == ends
    for piece in pieces:
        a, b = (None if end is None else sympy.Rational(str(end)) for end in piece[:2])
        assert piece.changes == polynomial.count_roots(a, b)
        image = a + x if b is None else b - x if a is None else (a + b * x) / (1 + x)
        expected = sympy.Poly(
            sympy.cancel(polynomial.as_expr().subs(x, image) * (1 + x) ** (polynomial.degree() * (None not in (a, b)))),
            x,
        )
        ratio = sympy.cancel(expected.as_expr() / sympy.Poly(piece.coefficients[::-1], x).as_expr())
        assert ratio.is_Rational
        assert ratio > 0


def test_several_parameters_rest_on_the_solver_only_where_the_factors_do_not_decide():
    model = COIN.free("p", "q")
    whole = written(model, "Var(IS) >= 0", 1)
    assert r"f(1) = \frac{p^{2} (1 - q)}{q}$, which is positive" in whole
    assert "z3" not in whole
    closed = written(cx.load(CASES / "isolated-end.toml"), "Var(IS) >= 0", 1)
    assert ("Case 2" in closed, "z3" in closed) == (True, False)
    # The image of 3p² - 3p + 1 is p² - p + 1.
    assert r"its image times $(1 + p)$ is $p^{3} + 1$" in written(model, "3*value^2 - 3*p + 1 > 0", 1)
    assert "z3" in written(model, "value^2 - 2*p*q + q^2 + (1 - 2*p)^2 >= 0", 1)


def test_what_a_case_says_holds_on_all_of_it_and_not_only_at_its_point():
    """The solver likes to choose the point p = 0, or u = 0, within a case that has others."""
    cases = written(coin_with(p="[0, 1]", q="[0, 1]"), "theorem-1", 1).split("Case ")
    (inside,) = (one for one in cases if r"$q \ne 0$, $1 - q \ne 0$" in one and "(H1)" in one)
    assert "has the probability $q$ or $1 - q$" in inside
    assert any(r"$q = 0$, $1 - q \ne 0$ and $p \ne 0$. Then (H1) fails" in one for one in cases)
    source = coin_with(p="(0, 1)", u="[-1, 1]").to_dict()
    source["transitions"][1]["reward"] = "u"
    sums = re.findall(r"\\mathrm\{E\}\(X\) = (.*) = ", written(source, "Var(WIS) >= 0", 1))
    assert set(sums) == {r"\frac{1}{2} \left(1\right) + \frac{1}{2} \left(u\right)"}


@pytest.mark.parametrize(("discount", "text"), [("gamma", r"$\gamma = \gamma$"), (1, r"\underline{\gamma}")])
def test_a_parameter_is_written_as_gamma_only_if_it_is_the_discount(discount, text):
    source = COIN.to_dict()
    source |= {"discount": discount, "parameters": source["parameters"] | {"gamma": "(0, 1)"}}
    assert text in written(cx.Model.from_dict(source), "Var(ON) + gamma > 0", 1)


def test_the_proofs_compile_with_no_line_too_wide(too_wide):
    written(AWKWARD, "theorem-6")
    written(A.at({"p": f"1/{3**200}"}), "Bias(IS) == 0")
    written(COIN.free("p"), "Var(PDIS) <= Var(IS) - 1/3", "5")
    written("ring-5", "value < T", "all")
    written(COIN.at(p="0.123456789"), "Var(IS) > 0", "20..21")
    written(COIN, "MSE(WIS) <= MSE(IS) and AVar(WDR) >= 0", 2, episodes=2)
    parts = [source.removesuffix("\\end{document}\n").split(r"\begin{document}") for source in SOURCES]
    bodies = "\\clearpage".join(body for _, body in parts)  # One run is much quicker than one for each.
    assert too_wide(f"{parts[0][0]}\\begin{{document}}{bodies}\\end{{document}}") == []
