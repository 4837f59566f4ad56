import pytest
import sympy
import sympy as sp
from flint import fmpq

from cisexact.algebra.expressions.symbolic import from_sympy, parse, sympy_latex, sympy_text, to_sympy
from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError, LimitError

p, q, x, T = sp.symbols("p q x T")
P, Q = variable("p"), variable("q")
HUGE = sp.Rational(10**5000 + 1, 3**9100)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (fmpq(-153, 625), sp.Rational(-153, 625)),
        (5 * P**2 - 6 * P + 2, 5 * p**2 - 6 * p + 2),
        (P**2 / 2 - P * Q / 3 + 1, p**2 / 2 - p * q / 3 + 1),
        ((P + 1) / (2 * Q), (p + 1) / q / 2),
        (-P / (Q + 1), -p / (q + 1)),
        (variable("E") * variable("I") + variable("lambda"), sp.Symbol("E") * sp.Symbol("I") + sp.Symbol("lambda")),
    ],
)
def test_both_routes_to_sympy_agree(value, expected):
    assert to_sympy(value) == expected
    assert parse(str(value)).equals(expected)


ROUND_TRIPS = [
    HUGE,
    -HUGE * p**2 / q + HUGE * p - HUGE,
    HUGE**T * T + sp.sqrt(2) * HUGE,
    sp.oo,
    -sp.oo,
    -(p + 1) / q,
    sp.sqrt(2) / 2,
    ((1 + sp.sqrt(5)) / 2) ** T - sp.Rational(-1, 2) ** (T - 1) + 2 ** sp.Rational(1, 3),
    sp.I * sp.Symbol("I") + sp.E * sp.Symbol("E") + sp.pi * sp.Symbol("pi") + sp.Symbol("sqrt") * sp.Symbol("π"),
    sp.exp(-T) * sp.log(2) + sp.Abs(p - 1) + sp.Mod(T + 1, 2) + sp.binomial(T, 3),
    sp.CRootOf(x**5 - x - 1, 2) ** T,
    sp.RootSum(x**3 - x - 1, sp.Lambda(x, x**T / (x + 1))),
    sp.RootSum(x**3 - p * x - 1, sp.Lambda(q, q**T), x),
]


@pytest.mark.parametrize("index", range(len(ROUND_TRIPS)))
def test_text_is_read_back(index):
    expr = ROUND_TRIPS[index]
    same = parse(sympy_text(expr)) == expr
    assert same, sympy_text(expr)


def test_latex_of_long_numbers_and_odd_names():
    assert sympy_latex(sp.Symbol("λ") * sp.Symbol("a_b_c")) == r"\mathit{a{\_}b{\_}c} \lambda"
    for expr in ROUND_TRIPS[:3]:
        assert "1" + "0" * 4999 + "1" in sympy_latex(expr)


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9**9",
        "(2*p)**10**10",
        "sqrt(2)**10**10",
        "exp(10**10*log(2))",
        "exp(exp(exp(100)))",
        "sqrt(10**99999 + 1)",
        "binomial(10**9, 10**8)",
        "CRootOf(x**99999 - 2, 0)",
        "RootSum(x - 9, Lambda(x, x**x**x**x))",
    ],
)
def test_huge_sizes_are_refused(text):
    with pytest.raises(LimitError):
        parse(text)


@pytest.mark.parametrize(
    "text",
    ["print(1)", "p.name", "1/0", "p/(q - q)", "log(0)", "sqrt(1, 2)", "Lambda(x, x)", "CRootOf(x**2 - 2, 2)", 3],
)
def test_bad_text(text):
    with pytest.raises(InputError):
        parse(text)


def test_from_sympy():
    expr = 1 - p / 3 + (1 - 0.95) * p**2 / (1 - q) - (-2) ** T * sp.Rational(1, 3) ** (T + 1)
    value = from_sympy(expr).evaluate({"p": P, "q": Q, "T": fmpq(3)})
    assert value == 1 - P / 3 + P**2 / (1 - Q) / 20 + fmpq(8, 81)
    assert from_sympy(sp.Float("0.1", 40)).evaluate({}) == fmpq(1, 10)


@pytest.mark.parametrize("expr", [sp.pi, sp.sqrt(2), sp.sin(p), sp.nan, sp.oo, sp.Symbol("a + b"), p > 0])
def test_unsupported_sympy(expr):
    with pytest.raises(InputError):
        from_sympy(expr)


_P, _Q, _X = sympy.symbols("p q x")
_ROOT = sympy.CRootOf(_X**5 - _X - 1, 0)


@pytest.mark.parametrize(
    "value",
    [
        sympy.Piecewise((_P / 2, sympy.Rational(1, 2) > _P), (sympy.oo, _P < 2), (-sympy.oo, True)),
        sympy.Piecewise((1, sympy.Eq(_P, _Q)), (_Q, (_P >= 0) & (_Q < _P**2) | sympy.Ne(_Q, 1))),
        1 - 3 * sympy.Piecewise((_ROOT**_Q, _P <= _ROOT), (0, ~((_P > 2) & (_Q > 2))), (_P, True)) ** 2,
        sympy.Min(_P, _Q, 2) + sympy.Max(_P, 0) * sympy.sign(_Q) + sympy.re(sympy.CRootOf(_X**3 - _X - 1, 1)),
        (_P > 0) & (_P < _Q),
    ],
    ids=range(5),
)
def test_pieces_and_conditions_read_back(value):
    assert parse(sympy_text(value)) == value


@pytest.mark.parametrize(
    "text",
    ["Piecewise((1, p))", "Piecewise(1, p < 1)", "1 + (p < 1)", "sqrt(-1) < 1", "Eq(p)", "Mod(p < 1, 2)", "p & q"],
)
def test_values_and_conditions_do_not_mix(text):
    with pytest.raises(InputError, match="cannot read"):
        parse(text)


def test_the_deepest_condition_is_refused_in_words():
    assert parse("(" * 49 + "p < 1" + ")" * 49) == (_P < 1)
    with pytest.raises(LimitError, match="nested"):
        parse("Piecewise((" * 200 + "1" + ", True))" * 200)
