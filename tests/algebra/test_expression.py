import pickle
from fractions import Fraction

import pytest
from flint import arb, fmpq
from hypothesis import given, settings, strategies as st

from cisexact import budget
from cisexact.algebra.expressions.evaluation import Evaluator
from cisexact.algebra.expressions.expression import constant, parse_expression
from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tree import Call, Identifier, Numeral
from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError, LimitError


def symbolic(text):
    expression = parse_expression(text)
    return expression.evaluate({name: variable(name) for name in expression.names})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1", "1/10"),
        ("1e-3 + .5 + 2.", "2501/1000"),
        ("-2^2", "-4"),
        ("2^3^2", "512"),
        ("2**-t*3", "3/8"),
        ("1 - 2 - 3", "-4"),
        ("12/2/3*5", "10"),
        ("3 − 2 × 4·t", "-21"),
        ("--+1", "1"),
        ("0^0", "1"),
        ("(-1)^(10^30 + 1)", "-1"),
        ("1e500/1e499", "10"),
    ],
)
def test_values(text, expected):
    assert parse_expression(text).evaluate({"t": fmpq(3)}) == fmpq(expected)


def _combine(parts):
    (left, a), operator, (right, b) = parts
    if operator == "/" and b == 0:
        return left, a
    return f"({left} {operator} {right})", {"+": a + b, "-": a - b, "*": a * b, "/": a / (b or 1)}[operator]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.recursive(
        st.integers(-9, 9).map(lambda n: (str(n), Fraction(n))),
        lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(_combine),
        max_leaves=12,
    )
)
def test_agrees_with_fractions(case):
    assert str(symbolic(case[0])) == str(case[1])


def test_no_name_is_special():
    assert parse_expression("gamma*lambda + pi - E/π + é_1").names == {"gamma", "lambda", "pi", "E", "π", "é_1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2p", r"position 2.*Write \*"),
        ("0,5", "with a point"),
        ("50%", "percentage"),
        ("p²", r"with \^"),
        ("(1 + 2", r"expected an operator or '\)', found the end"),
        ("", "expected a number"),
        ("sqrt(2)", "not a function"),
        ("p.real", "position 2"),
        ("1/(p - p)", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("4^(1/2)", "must be an integer"),
        ("2^p", "depends on p"),
    ],
)
def test_errors(text, message):
    with pytest.raises(InputError, match=message):
        symbolic(text)


@pytest.mark.parametrize(
    "text",
    [
        "1e10000000",
        "9^9^9^9",
        "(p+q+r)^1000",
        "p^(10^9)",
        "(" * 5000 + "1" + ")" * 5000,
        "2^" * 5000 + "2",
        "*".join(["9^999999"] * 50),
        "*".join(f"(a{i} + 1)" for i in range(24)),
        "+".join(f"1/(a{i} + 1)" for i in range(24)),
    ],
    ids=lambda text: text[:20],
)
def test_limits(text):
    with pytest.raises(LimitError, match="limit"):
        symbolic(text)


def test_large_input_within_the_limits():
    assert parse_expression("(1/2)^t").evaluate({"t": fmpq(10**5)}) == fmpq(1, 2**10**5)
    assert symbolic("+".join(["1"] * 20_000)) == 20_000
    deepest = parse_expression("1+2*-(" * budget.NESTING + "0" + ")^1" * budget.NESTING)
    assert pickle.loads(pickle.dumps(deepest)).evaluate({}) == (1 - (-2) ** budget.NESTING) // 3


def test_constants_survive_pickling():
    for value in (fmpq(-(10**5000), 3), variable("π") / (1 - variable("q"))):
        copy = pickle.loads(pickle.dumps(constant(value)))
        assert {copy} == {constant(value)}
        assert copy.evaluate({name: variable(name) for name in copy.names}) == value


def test_parser_leaves_the_next_token():
    parser = Parser("Var(SOPE:2) < f(T, 1) and T ≥ 3", calls=["f"], text_calls=["Var"])
    assert parser.expression() == Call("Var", text="SOPE:2")
    assert parser.advance().text == "<"
    assert parser.expression() == Call("f", (Identifier("T"), Numeral(fmpq(1))))
    assert parser.accept("and")
    assert (parser.expression(), parser.token.text) == (Identifier("T"), ">=")


def test_other_number_types_and_calls():
    tree = Parser("1/2 - sqrt(x)^2/4 + 2^x", calls=["sqrt"]).whole()
    ball = Evaluator({"x": arb(2)}, lambda call, arguments: arguments[0].sqrt()).evaluate(tree)
    assert ball.contains(4)
    assert ball.rad() < 1e-10


def test_chains_of_comparisons():
    chains = Parser("0 < p  ≤ 2*q and p<1").chains(["<", "<="])
    links = [[(left.text, relation, right.text) for left, relation, right in one.links] for one in chains]
    assert links == [[("0", "<", "p"), ("p", "<=", "2*q")], [("p", "<", "1")]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("p > 0", r"a comparison \(<\)"), ("p < 1 and q", "a comparison"), ("p < 1, q < 1", "an operator, a comparison")],
)
def test_a_broken_chain(text, expected):
    with pytest.raises(InputError, match=f"expected {expected}"):
        Parser(text).chains(["<"])
