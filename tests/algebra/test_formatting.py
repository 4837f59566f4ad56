import random
import shutil
import subprocess
from math import prod

import pytest
from flint import fmpq

from cisexact.algebra.expressions.expression import parse_expression
from cisexact.algebra.expressions.symbolic import sympy_latex, to_sympy
from cisexact.algebra.numbers.rational_function import variable
from cisexact.algebra.printing.formatting import latex, readable, shorten, shorten_latex

p, q = variable("p"), variable("q")
LONG_NUMBER = fmpq(-(10**5000) - 7, 10**4000)
LONG_FORMULA = ((p + q + 1) ** 70 + p) / (q**3 + 2)


@pytest.mark.parametrize(
    ("value", "text", "math"),
    [
        (fmpq(-3, 25), "-3/25", r"-\frac{3}{25}"),
        (5 * p**2 - 6 * p + 2, "5*p**2 - 6*p + 2", "5 p^{2} - 6 p + 2"),
        (2 * p - 1, "2*p - 1", "2 p - 1"),
        (1 - p**30, "1 - p**30", "1 - p^{30}"),
        (p**2 / (q * (1 - q)), "p**2/(q*(1 - q))", r"\frac{p^{2}}{q \left(1 - q\right)}"),
        (-(p + 1) / (2 * q), "-(p + 1)/(2*q)", r"-\frac{p + 1}{2 q}"),
        ((1 - p - q) ** 3 / 4, "(1 - p - q)**3/4", r"\frac{\left(1 - p - q\right)^{3}}{4}"),
        (variable("gamma") * variable("π_1"), "gamma*π_1", r"\gamma \pi_{1}"),
        (variable("p1") + variable("p_1"), "p1 + p_1", r"\mathit{p1} + \mathit{p{\_}1}"),
    ],
)
def test_forms(value, text, math):
    assert (readable(value), latex(value)) == (shorten(value), shorten_latex(value)) == (text, math)


def test_readable_text_has_the_same_value():
    rng = random.Random(2)
    factors = [p, q, 1 - p, q - 1, 2 * p - 1, p - q, p**5 - 1, p + 1, fmpq(-2), fmpq(3, 7), p * q + q**2 - 3]
    values = [prod(f ** rng.randint(-2, 3) for f in rng.sample(factors, rng.randint(1, 4))) for _ in range(150)]
    for value in [*values, LONG_FORMULA, LONG_NUMBER, -((p + 1) ** 130) * p**2 / q]:
        assert parse_expression(readable(value)).evaluate({"p": p, "q": q}) == value


def test_shortened():
    assert shorten(LONG_NUMBER, 42) == "-1000…0007/1000…0000 (5,001/4,001 digits)"
    assert shorten(fmpq(10**99), 20) == "100…000 (100 digits)"
    assert shorten(LONG_FORMULA) == "(p**70 + 70*p**69*q + …)/(q**3 + 2) (2,556/2 terms)"
    assert shorten_latex(fmpq(1, 10**99), 24) == r"\frac{1}{100\ldots 000}\;\text{(1/100 digits)}"
    assert all(len(shorten(value, width)) <= width for value in (LONG_NUMBER, LONG_FORMULA) for width in range(45, 99))


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    names = ["lambda", "Alpha", "omicron", "Α", "πx", "p_left_2", "_", "x_", "é", "ñandú", "ά", "中", "p1", "input"]
    values = [variable(name) ** 2 * variable("z") / (1 - variable(name)) for name in names]
    lines = [*map(latex, values), *(sympy_latex(to_sympy(value)) for value in values)]
    lines += shorten_latex(LONG_NUMBER), shorten_latex(LONG_FORMULA)
    body = "\n\n".join(f"${line}$" for line in lines)
    source = rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "names.tex").write_text(source, encoding="ascii")
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "names.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout.decode()[-1500:]
