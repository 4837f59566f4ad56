import csv
import io
from html.parser import HTMLParser

import pytest
from flint import fmpq, fmpz
from rich.cells import cell_len

from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError
from cisexact.render import write
from cisexact.render.document import Document, Heading, Math, Paragraph, Remark, Rounded, Table, Value

NAMES = [
    "[bold]x[/bold]",
    "*star",
    r"\input{missing}",
    "50% & $5 #1 a_b ^^M ~ {",
    '<b>x</b> "q" |',
    "=1+1",
    " @sum",
    "-x",
    "état π λ Ω ǘ ø ğ ç",
    "状態 🙂",
    "a\x1b[31m\n\r\t\x00\u202eb\ud800",
    "".join(map(chr, range(32, 0x400))),
]
HUGE = fmpq(fmpz(3) ** 20000 + 1, fmpz(7) ** 11000)
P, GREEK = variable("p_1_x"), variable("πé")


def one_cell(cell, format="table"):
    return write(Document(Paragraph(cell)), format)


def named(names):
    return Table(["name", "x"], ([name, Value(fmpq(-1, 3))] for name in names))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (Value(fmpq(153, 625), decimal=True), "153/625 = 0.2448"),
        (Value(fmpq(2, 3), decimal=True), "2/3 ~ 0.666667"),
        (Value(1 + fmpq(1, 10**9), decimal=True), "1000000001/1000000000 ~ 1"),
        (Value(fmpq(-4), decimal=True), "-4"),
        (Rounded(fmpq(1, 4)), "0.25"),
        (Rounded(fmpq(1, 3), 2), "~0.33"),
        (Math("x**2", "x^2"), "x**2"),
    ],
)
def test_only_an_equal_decimal_is_called_equal(cell, text):
    assert one_cell(cell) == text


def test_a_long_value_is_marked_as_shortened_and_is_whole_in_csv():
    document = Document(Table(["name", "x"], [["a", Value(HUGE, decimal=True)]]))
    for format in ("table", "html", "latex"):
        assert len(write(document, format)) < 1500
        assert "digits" in write(document, format)
    assert write(document, "table").isascii()
    assert write(document, "csv") == f"name,x\na,{HUGE}"


def test_wide_values_get_a_line_each():
    value = Value(fmpq(10**25 + 1, 10**25))
    text = write(Document(Table(["name", *"abcd"], [["row", *[value] * 4]])), "table")
    assert text.splitlines() == ["row", *(f"  {column}  {value.exact}" for column in "abcd")]


def test_terminal_names_stay_text_and_columns_line_up():
    lines = write(Document(named(NAMES[:-1])), "table").split("\n")
    assert len(lines) == len(NAMES) + 1
    assert all(line.isprintable() for line in lines)
    assert lines[2].startswith("[bold]x[/bold]")
    assert len({cell_len(line) for line in lines[2:]}) == 1


def test_csv_names_are_not_formulas_and_numbers_are_untouched():
    rows = list(csv.reader(io.StringIO(write(Document(Heading("title"), named(NAMES)), "csv"))))[1:]
    assert [row[1] for row in rows] == ["-1/3"] * len(NAMES)
    assert [row[0] for row in rows[:8]] == [*NAMES[:5], "'=1+1", "' @sum", "'-x"]


def test_html_names_stay_text():
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(write(Document(Heading(NAMES[4]), Remark(NAMES[4]), named(NAMES)), "html"))
    assert "b" not in tags
    assert texts.count(NAMES[4]) == 3


def test_latex_compiles(too_wide):
    values = [HUGE, -HUGE, 1 / HUGE, HUGE * P, (P + GREEK) ** 60 + 1, 1 / (P**300 + GREEK), (1 + P) ** 9 / (P - 7) + P]
    document = Document(
        *(block(name) for name in NAMES for block in (Heading, Paragraph, Remark)),
        named(NAMES),
        named(map(str, range(100))),
        Table(NAMES[:2], []),
        Table(["name", "x"], [["short", Value(P / GREEK)], ["none", None], ["tiny", Rounded(1 / HUGE)]]),
        Table(NAMES[:2], ([name, Value(value, decimal=True)] for name, value in zip(NAMES, values, strict=False))),
    )
    preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\begin{document}"
    assert too_wide(f"{preamble}\n{write(document, 'latex')}\n\\end{{document}}\n") == []


def test_unknown_format():
    with pytest.raises(InputError, match="Did you mean 'latex'"):
        write(Document(), "latx")
