"""Tables with one transition a row: files as spreadsheets save them, data frames and dicts."""

import csv
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from sympy import Rational

import cisexact as cx
from cisexact import budget
from cisexact.algebra.numbers.exact import to_python

RIVER = Path(__file__).parents[1] / "samples" / "river.csv"
TEXT = RIVER.read_text()
HEADER = "state,action,next,probability,reward\n"


@pytest.fixture
def read(tmp_path):
    def loaded(text, name="river.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cx.load(tmp_path / name)

    return loaded


def rewards(model):
    return [to_python(one.reward) for choices in model.table(1) for c in choices for one in c.outcomes]


def test_the_river_starts_in_its_first_state_and_says_so():
    model = cx.load(RIVER)
    assert cx.moments(model, "ON", 2).mean == Rational(11, 50)
    assert model.notes[0] == "Episodes start in state 0, the first that the table names."
    assert ["--target" in model.notes[1], "--behavior" in model.notes[2]] == [True, True]
    other = cx.from_table(RIVER, start=1, target=[1, 1], horizon=1)
    assert (cx.moments(other, "ON").mean, other.notes) == (Rational(9, 10), model.notes[2:])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffsep=;\r\n" + TEXT.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        'The river, by state and action,,,\n"an odd quote\n\n' + TEXT.upper().replace("\n", "\n,,,,\n\n"),
        TEXT.replace(",", "\t").replace("\n", "\t\r"),
        TEXT.replace(",", " , ").replace("0.4", '"0,4"').replace(' "0,4" ', '"0,4"').replace("0.6", "60 %"),
        TEXT.replace("idstatefrom,idaction,idstateto", "From State,a,s′").replace("0.9", "9/10") + "# the end\n",
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(TEXT.replace("1,1,1,", "1.0,1.00,1,").splitlines())),
    ],
    ids=["semicolons", "title", "tabs", "spaces", "names", "index"],
)
def test_a_spreadsheets_file_gives_the_clean_files_model(read, text):
    assert read(text) == cx.load(RIVER)


def test_dicts_and_data_frames_give_the_files_model():
    pandas = pytest.importorskip("pandas")
    frame, expected = pandas.read_csv(RIVER), cx.load(RIVER).replace(name="table")
    tables = [frame, frame.astype("float32"), frame.set_index(["idstatefrom", "idaction"]), frame.reindex(range(9))]
    tables += [frame.to_dict("records"), frame.to_dict("list"), csv.DictReader(TEXT.splitlines())]
    assert [cx.from_table(table) for table in tables] == [expected] * len(tables)
    assert cx.load(frame) == expected
    with pytest.raises(cx.InputError, match="row 2, probability: the cell is empty"):
        cx.from_table(frame.replace(0.4, np.nan))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.1000000000000000000001", "0.30000000000000004"], [Fraction(10**21 + 1, 10**22), Fraction(3, 10)]),
        (["1,234", "0,5"], [Fraction(617, 500), Fraction(1, 2)]),
        (["1.234", "0,5"], [1234, Fraction(1, 2)]),
        (["1,234", "1,000.5"], [1234, Fraction(2001, 2)]),
        (["1.234", "1.000.000"], [1234, 10**6]),
        (["1\u202f234,5", "−2"], [Fraction(2469, 2), -2]),
        (["($5.50)", "1,5E-03"], [Fraction(-11, 2), Fraction(3, 2000)]),
    ],
)
def test_numbers_stay_exact_whatever_their_marks(read, cells, expected):
    assert rewards(read("s;a;next;r\n" + "".join(f"x;{i};x;{cell}\n" for i, cell in enumerate(cells)))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s;a;next;r\nx;a;x;1.234\n", "line 2, reward: '1.234' may mean 1234 or 1.2340"),
        (HEADER + 'x,a,x,1,"1,234"\n', "line 2, reward: '1,234' may mean"),
        ("title\n\n" + HEADER + "\nx,a,x,1,2024-01-03\n", "line 5, reward: '2024-01-03' is not a number"),
        (HEADER + '"x\ny",a,x,1,0\nx,a,x,1,\n', "line 4, reward: the cell is empty"),
        (HEADER + "x,a,x,1,0,5\n", "line 2: .* has 6 cell.*needs quotes"),
        (HEADER + "x,a,x,1\n", "line 2: .* has 4 cell"),
        (HEADER + "x,,x,1,0\n", "line 2, action: the cell is empty"),
        (HEADER + "x,a,x,1,1/0\n", "line 2, reward: .*divides by zero"),
        (HEADER + "x,a,x,2,0\nx,a,y,-1,0\n", "line 3, probability: '-1' is negative"),
        (HEADER + "x,a,x,0.5,0\nx,b,x,1,0\nx,a,y,0.4,0\n", "lines 2, 4: .*state 'x', action 'a' sum to 0.9,"),
        (HEADER + "x,a,X,1,0\n", "line 2, next: 'X' has no rows"),
        (HEADER + "x,a,**x**,1,0\n", "line 2, next: .* has no rows"),
        (HEADER, "no rows"),
        ("0,0,0,1,0\n", "no header"),
        ("state,action,next,probability,cost\nx,a,x,1,1\n", "no reward column"),
        ("state,action,next,p,prob\nx,a,x,1,1\n", "'p' and 'prob' both head"),
        (TEXT.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_is_named_by_its_line(read, text, message):
    with pytest.raises(cx.InputError, match=message):
        read(text)


def test_episodes_end_at_a_state_without_rows_or_at_a_flag(read):
    model = read("s,a,next,p,r,done,remark\nx,a,x,1,1,TRUE,\nx,b,007,1,3,0,so\n")
    assert (model.states, model.terminal) == (("x", "007", "end"), {1, 2})
    assert cx.moments(model, "ON", 9).mean == 2
    assert "ignored: 'remark'" in model.notes[0]
    assert "end an episode: '007', 'end'" in model.notes[1]


def test_a_large_table_holds_the_small_ones_numbers(read, monkeypatch):
    text = HEADER + "y,b,x,1/3,1000.25\nx,a,y,1,0.30000000000000004\ny,b,x,0.6666666666666666,-2\n"
    text += "y,a,end,1,0.000001000000000000033333333333\ny,a,x,0,7\n"
    small = read(text)
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", 0)
    model = read(text)
    assert (model.states, model.actions, model.notes, model.parallel) == (small.states, small.actions, small.notes, 2)
    assert model.numbers.reward.tolist() == [float(reward) for reward in rewards(small)[:-1]]
    found = cx.moments(model.replace(target="greedy:0.1", horizon=4), "PDIS", arithmetic="interval")
    assert cx.moments(small.replace(target="greedy:0.1", horizon=4), "PDIS").exact.variance in found.variance


def test_a_large_table_is_traced_with_its_exact_rewards(read, monkeypatch):
    """Both rewards have the nearest float of 1/3."""
    monkeypatch.setattr(budget, "EXACT_TRANSITIONS", 0)
    model = read(HEADER + "y,a,x,1,2\nx,a,y,0,1/7\nx,a,y,1/4,1/3\nx,a,y,3/4,0.33333333333333333333333\n")
    below = cx.Recurrence({"n": 0}, lambda x, step: {"n": x["n"] + (3 * step.reward < 1)}, "n")
    assert Fraction(3, 4) in cx.moments(model, cx.Estimator("X", recurrence=below), 2, arithmetic="interval").mean


def test_the_cells_of_a_grid_keep_their_names(tmp_path):
    path = tmp_path / "grid.csv"
    path.write_text("state;action;next;reward\n0,0;0,1;0,1;0\n0,0;1,0;1,0;1\n1,0;0,1;1,1;2\n")
    model = cx.load(path)
    assert (model.states, model.actions) == (("0,0", "1,0", "0,1", "1,1"), ("0,1", "1,0"))
    path.write_text("state,action,next\n0.5,a,1.0\n1,a,0.5\n")
    assert cx.load(path).states == ("0.5", 1)


def test_a_transition_above_the_header_is_not_a_title(tmp_path):
    path = tmp_path / "sorted.csv"
    path.write_text("s1,a,u,1,5\nstate,action,next,probability,reward\nu,a,s1,1,0\n")
    with pytest.raises(cx.InputError, match="line 1 is a transition above the header"):
        cx.load(path)
