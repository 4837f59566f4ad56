"""Mathematics in LaTeX and in HTML: it fits the line, and keeps its meaning."""

import os
import re
from time import sleep

import pytest
from click.testing import CliRunner
from flint import fmpq

import cisexact as cx
from cisexact.algebra.printing.breaking import UNBROKEN, breakable, pieces, width
from cisexact.algebra.printing.prose import spans
from cisexact.cli import main
from cisexact.engines import plan
from cisexact.model.catalog import catalog_names
from cisexact.render import write
from cisexact.render.document import ClaimText, Document, Equation, Math, Paragraph, Value
from cisexact.render.report import _written

LONG = " + ".join(f"x^{{{k}}}" for k in range(2, 20))
OTHERS = [
    "catalog",
    "check counterexample-a",
    "variance ring-5",
    "variance coin --free p --free q -T 6",
    "variance coin -e TIS:c",
    "variance ring-5 -T 500 --arithmetic interval",
    "growth ring-5",
    "advise model-win",
    "explain coin --free p",
    "paths coin",
    "best-behavior coin",
    "optimize coin Var(IS) --free q",
    "prove coin Var(PDIS)<=Var(IS) --free p",
    "formula coin -e CLIP:c",
]


def formula_runs():
    """Every catalog model in numbers and with its parameters free, and some with one at a time."""
    for name in catalog_names():
        yield f"formula {name} -e IS,SIS --full"
        flags = [f"--free {one.name}" for one in cx.load(name).parameters]
        yield from (f"formula {name} -e IS {flag}" for flag in flags if name in ("coin", "circle", "model-win"))
        yield from [f"formula {name} -e PDIS --full {' '.join(flags)}"] * bool(flags)


def test_no_line_is_too_wide(too_wide):
    results = [CliRunner().invoke(main, [*run.split(), "--format", "latex"]) for run in (*formula_runs(), *OTHERS)]
    assert all(one.stdout.startswith("% Needs") for one in results)
    wide = [
        rf"\frac{{{LONG}}}{{\sqrt{{{LONG}}}}}",
        rf"\left({LONG}\right)^{{T}}",
        "7" * 300,
        rf"\text{{{'word' * 50}}}",
    ]
    wide += [rf"\begin{{cases}} {LONG} & \text{{for}}\: p < 1 \\ 0 & \text{{otherwise}} \end{{cases}}", "x y " * 90]
    odd = ["x^2^3", "a_", "T0_1 {", "1e5^2", "p²²", "(]", r"$\input{x}$", "x_{1", "#&%"]
    made = Document(*(Equation(Math("", one)) for one in wide), *(Paragraph(ClaimText(one)) for one in odd))
    body = "\n".join([*(one.stdout for one in results), write(made, "latex")])
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    # The last line is the same sum in a group that cannot break, so it alone is too wide.
    (line,) = too_wide(f"{preamble}\n{body}\n\n\\noindent UNBROKEN ${{{LONG}}}$\n\\end{{document}}\n")
    assert "UN" in line.replace("-", "")


def test_an_opened_fraction_or_root_keeps_its_grouping():
    def joined(math):
        return re.sub(r"\\allowbreak|\\left|\\right|\\[bB]ig[lr]| ", "", breakable(math))

    bare = LONG.replace(" ", "")
    assert joined(rf"\frac{{{LONG}}}{{2 q}}") == f"({bare})/(2q)"
    assert joined(rf"\frac{{{LONG}}}{{2}} y") == f"(({bare})/2)y"
    assert joined(rf"\sqrt{{{LONG}}}") == f"({bare})^{{1/2}}"
    assert breakable(r"\frac{1}{2} + x") == r"\frac{1}{2} + x"
    assert max(map(width, pieces(rf"\frac{{{LONG}}}{{{'9' * 200}}}"))) <= UNBROKEN


def test_only_the_notation_of_a_sentence_is_mathematics():
    sentence = "for T > T0, Var IS >= (v²/4) e^(κT), from a state 'x_1' <b>"
    assert "".join(text for text, _ in spans(sentence)) == sentence
    assert [math for _, math in spans(sentence) if math] == [
        "T > T_{0}",
        r"\mathrm{Var}(\mathrm{IS}) \ge (v^{2}/4) e^{\kappa T}",
    ]


@pytest.mark.parametrize(
    ("text", "math"),
    [
        ("2^-T", "2^{-T}"),
        ("p**-(T - 1)*q", "p^{-(T - 1)} q"),
        ("1/4*T + 2*p", r"1/4\cdot T + 2 p"),
        ("1/2^-T*p", r"1/2^{-T}\cdot p"),
        ("(1/4)*T", "(1/4) T"),
        ("1/1e3", r"1/(1 \times 10^{3})"),
        ("2^p_1", None),
    ],
)
def test_a_statement_keeps_its_value_as_mathematics(text, math):
    assert list(spans(text)) == [(text, math)]


def test_in_html_a_short_fraction_stays_whole_and_a_long_one_folds():
    long = fmpq(10**30 + 1, 3 * 10**30)
    page = write(Document(Paragraph("It is -189/3125, or ", Value(long), f", or {long}.")), "html")
    assert '<span style="white-space: nowrap">-189/3125</span>' in page
    assert (
        re.findall("<summary.*?><span.*?>(.*?)</span></summary><div.*?>(.*?)</div>", page)
        == [("≈0.333333", str(long))] * 2
    )


@pytest.mark.filterwarnings("error::cisexact.IgnoredOptionWarning")
def test_a_report_with_many_episodes(monkeypatch):
    monkeypatch.setattr("cisexact.render.report.kinds_for", lambda _: [])
    page = cx.report("coin", estimators="IS", episodes=9, timeout=None)
    assert "69/64 " in page  # 621/64 over 9
    assert ("n = 9 episodes" in page, page.count("These are for one episode.")) == (True, 2)
    assert re.search("<h3>theorem-1: <math>", page)


def test_the_report_finds_each_sequence_once(monkeypatch):
    found, find = [], plan.all_horizon_moments
    monkeypatch.setattr("cisexact.render.report.kinds_for", lambda _: [])
    monkeypatch.setattr(plan, "all_horizon_moments", lambda model, one: found.append(one.name) or find(model, one))
    cx.report("coin", estimators="PDIS", timeout=None)
    assert found.count("PDIS") == 1


def test_a_part_that_takes_too_long_is_left_out():
    (part,) = _written([lambda: sleep(1000)], 0.1)
    assert "Left out: no answer within the timeout" in part


def test_a_part_that_ends_its_process_leaves_the_others():
    first, second, third = _written([lambda: "a", lambda: os._exit(1), lambda: "c"], 1000)
    assert (first, third, "Left out: the computation was killed" in second) == ("a", "c", True)
