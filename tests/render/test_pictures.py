"""Pictures, and the report."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from time import sleep

import cloudpickle
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import cisexact as cx
from cisexact.cli import main
from cisexact.render.plots import KINDS

HOSTILE = "<script>alert(1)</script>$\\x{"
CHROMIUM = shutil.which("chromium")


@pytest.fixture(autouse=True)
def few_points(monkeypatch):
    for name, count in (
        ("curves._GRID", 20),
        ("curves._EPISODE_POINTS", 18),
        ("phases._LINES", 12),
        ("phases._BOUND_POINTS", 6),
    ):
        monkeypatch.setattr(f"cisexact.render.plots.{name}", count)


def drawn(*arguments, **options):
    ax = Figure().add_subplot()
    assert cx.plot(*arguments, ax=ax, **options) is ax
    return ax


def curves(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def hostile():
    text = json.dumps(cx.load("counterexample-a").to_dict())
    return json.loads(text.replace("s2", json.dumps(HOSTILE)[1:-1])) | {"name": HOSTILE, "description": HOSTILE}


def test_the_horizon_plot_has_the_variances_the_bounds_and_the_changes():
    ax = drawn("counterexample-c-repeated", "horizon", "IS,PDIS,SIS", horizon=20)
    assert curves(ax)["PDIS"][1] == pytest.approx([2, math.log10(168 / 625)])
    assert curves(ax)["IS upper bound (theorem-4-upper)"][0] == pytest.approx([1, math.log10(26 / 25 - 4 / 25)])
    assert sorted(ax.collections[0].get_offsets()[:, 0]) == [9, 11, 15]


def test_it_works_past_the_range_of_floats():
    ax = drawn("corollary-3-signed", estimators="PDIS", horizon=10**6)
    ax.figure.draw_without_rendering()
    assert curves(ax)["PDIS"][-1] == pytest.approx([10**6, 10**6 * math.log10(5 / 4)])
    assert any(re.fullmatch(r"\$10\^\{\d{5}\}\$", tick.get_text()) for tick in ax.get_yticklabels())


def test_a_variance_that_is_always_zero_is_named_and_not_drawn():
    ax = drawn("coin", "horizon", "DR")  # With the true Q, and sure transitions.
    ax.figure.draw_without_rendering()
    assert list(curves(ax)) == ["DR (0 not drawn)"]


def test_the_curves_in_a_parameter_and_in_episodes():
    for p, height in curves(drawn(cx.load("counterexample-a").free("p")))["SIS"]:
        assert 10**height == pytest.approx(5 * p * p - 6 * p + 2)
    assert curves(drawn("counterexample-a", "episodes", "IS,WIS"))["IS"][-1] == pytest.approx([4, math.log10(0.12e-4)])


def test_pictures_for_many_episodes():
    ax = drawn("counterexample-c-repeated", "horizon", "IS,WIS", horizon=3, episodes=100)
    assert "100 episodes" in ax.get_title()
    assert curves(ax)["IS upper bound (theorem-4-upper)"][0] == pytest.approx([1, math.log10(22 / 2500)])
    for name in ("IS", "WIS"):
        truth = cx.variance("counterexample-c-repeated", name, 2, episodes=100, arithmetic="interval")
        assert 10 ** curves(ax)[name][1, 1] == pytest.approx(float(str(truth.lower)), rel=1e-5)
    with pytest.warns(cx.IgnoredOptionWarning, match="--episodes"):
        drawn("coin", "mdp", episodes=2)


def test_wis_is_drawn_at_any_number_of_episodes():
    """On this bandit, k of n episodes give 3k/(n + 2k), and n times the MSE tends to 9/64."""
    wis = curves(drawn("theorem-6-bandit", "episodes", "WIS", episodes=10**6))["WIS"]
    assert 10 ** wis[1] == pytest.approx([2, (9 / 16 + 1 / 16) / 4])
    assert 10 ** wis[-1] == pytest.approx([10**6, 9 / 64e6], rel=1e-4)


def test_a_threshold_has_its_mse_drawn_in_pieces():
    ax = drawn("coin", estimators="TIS:c", episodes=10)
    c, height = min(curves(ax)["TIS:c"], key=lambda point: point[1])
    assert (ax.get_ylabel(), c) == ("mean squared error", pytest.approx(291 / 136, abs=0.011))
    assert 10**height == pytest.approx(float(cx.moments("coin", f"TIS:{c}", episodes=10).mse))


def test_the_phases_and_the_corollaries():
    """On the coin E[ρ²] = 2p² + 2(1 - p)², U = 2 max(p, 1 - p), and log ρ has the range |log(p/(1 - p))|."""
    model = cx.load("coin").free("p").declare("g", "(0, 1]").replace(discount="g")
    lines = curves(drawn(model, "phases"))
    for p, g in lines[r"polynomial, $\Theta(T)$"]:
        assert g * g * (2 * p * p + 2 * (1 - p) ** 2) == pytest.approx(1)
    for p, g in lines["Corollary 3: $O(T^2)$ below"]:
        assert 2 * g * max(p, 1 - p) == pytest.approx(1)
    for p, g in lines["Corollary 2: exponential above"]:
        assert g == pytest.approx(math.exp(-((math.log(4 * p * (1 - p)) / 4 / math.log(p / (1 - p))) ** 2)))
    bands = drawn(model.at(p="3/4"), "phases", "PDIS,ON")
    assert sorted(line.get_xdata()[0] for line in bands.lines) == pytest.approx([0.8**0.5, 1])


def test_the_map_of_winners():
    ax = drawn(cx.load("counterexample-a").free("p", "q"), estimators="IS,PDIS")
    is_wins = ax.collections[0].get_paths()[0]
    assert [is_wins.contains_point((p, 0.5)) for p in (0.4, 0.6, 0.9)] == [False, True, False]


def test_laws_and_graphs_carry_their_numbers():
    assert drawn("counterexample-c", "covariance", "PDIS").images[0].get_array()[0, 1] == pytest.approx(-4 / 125)
    assert [line[0, 0] for line in drawn("theorem-6-bandit", "distribution", "IS").collections[0].get_segments()] == [
        0,
        1.5,
    ]
    assert "a: P=2/3, r=-1\na: P=1/3, r=-100" in [text.get_text() for text in drawn("same-next-state", "mdp").texts]
    assert {"b: 1/2, r=1", "9/25"} <= {text.get_text() for text in drawn("counterexample-a", "paths").texts}


@pytest.mark.parametrize("kind", ["mdp", "paths", "horizon", "episodes", "distribution", "covariance"])
def test_names_stay_text(kind):
    ax = drawn(hostile(), kind, "IS")
    ax.title.get_window_extent()  # This would fail if the name were read as mathematics.
    assert "<script>" in ax.get_title()


def test_a_timeout_stops_the_numbers_and_draws_nothing():
    endless, ax = cx.Estimator("endless", lambda episode: sleep(1000)), Figure().add_subplot()
    with pytest.raises(cx.TimeLimitError):
        cx.plot("coin", "distribution", endless, ax=ax, timeout=0.05)
    assert not ax.has_data()


@pytest.mark.parametrize("kind", KINDS)
def test_each_picture_is_drawn_from_numbers_that_can_leave_their_process(kind, monkeypatch):
    monkeypatch.setattr(
        "cisexact.render.plots.with_timeout", lambda _, work: cloudpickle.loads(cloudpickle.dumps(work()))
    )
    model = cx.load("coin").free(*{"parameter": "p", "phases": "p", "winner": "pq"}.get(kind, ""))
    assert "coin" in drawn(model, kind, "PDIS").get_title()


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_command_writes_each_format(tmp_path, ending, start):
    out = tmp_path / f"picture.{ending}"
    assert CliRunner().invoke(main, ["plot", "counterexample-a", "--kind", "mdp", "--out", str(out)]).exit_code == 0
    assert out.read_bytes().startswith(start)


def test_what_cannot_be_drawn_is_named(monkeypatch):
    for options, message in (({"out": "x.gif"}, "must end in"), ({"kind": "winner"}, "2 free parameters")):
        with pytest.raises(cx.InputError, match=message):
            cx.plot("counterexample-a", **options)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(cx.InputError, match="pip install matplotlib"):
        cx.plot("counterexample-a")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    cx.report(hostile(), path, estimators="IS,SIS", timeout=None)
    return path


def test_the_report_is_whole_and_offline(page):
    text = page.read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", text) == [
        "Model",
        "Variances",
        "Formulas",
        "Growth",
        "Claims",
        "Advice",
        "Pictures",
    ]
    assert not any(word in text for word in ("<script", "Left out"))
    assert "<mfrac>" in text
    assert re.findall('<details class="claim" open><summary><h3>(.*?):', text) == ["theorem-6"]
    assert {source[:5] for source in re.findall('(?:src|href)="([^#].*?)"', text)} == {"data:"}


def test_a_part_that_does_not_apply_says_so_and_the_rest_appears(monkeypatch):
    monkeypatch.setattr("cisexact.render.report.picture", lambda *_: b"")
    text = cx.report(cx.load("coin").free("p").replace(horizon=1), estimators="PDIS", timeout=None)
    assert "Left out: coin: advice needs a value for p" in text
    assert re.findall('alt="(.*?)"', text) == [KINDS[kind] for kind in ("mdp", "paths", "parameter", "phases")]
    assert "It degenerates where" in text


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_the_report_in_a_browser(page, tmp_path):
    probe = """<script>onload = () => { document.title = JSON.stringify([
        [...document.images].filter(image => image.naturalWidth > 100).length,
        [...document.querySelectorAll("mfrac")].map(f => [...f.children].map(c => c.getBoundingClientRect().top))
            .every(([above, below]) => above < below),
        document.documentElement.scrollWidth <= innerWidth,
        document.querySelector("h1").textContent.length]) }</script>"""
    (probed := tmp_path / "probed.html").write_text(page.read_text(encoding="utf-8") + probe, encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    command = [
        CHROMIUM,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    done = subprocess.run([*command, "--dump-dom", probed.as_uri()], capture_output=True, text=True, check=True)
    assert json.loads(re.search("<title>(.*?)</title>", done.stdout)[1]) == [6, True, True, len(HOSTILE)]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("last", [2, 5, 9, 10, 30])
def test_a_tick_is_at_the_number_of_episodes_that_it_names(last):
    axis = drawn("coin", "episodes", "IS", episodes=last).xaxis
    for place in (place for place in axis.get_majorticklocs() if place >= 0):
        assert float(axis.get_major_formatter()(place)) == pytest.approx(10**place)


def test_a_tie_has_no_single_winner():
    # At T = 1 both are the weight times the reward.
    assert legend(drawn(cx.load("coin").free("p", "q"), estimators="IS,PDIS", horizon=1)) == ["IS = PDIS"]


def test_every_curve_has_its_own_entry():
    names = ["_mine", "a_name_that_is_rather_long_1", "a_name_that_is_rather_long_2"]
    ax = drawn("coin", "episodes", [cx.Estimator(name, lambda episode: len(episode)) for name in names])
    assert ["".join(text.split()).removesuffix("(always0)") for text in legend(ax)] == names


def test_a_picture_says_what_it_takes_for_granted():
    model = cx.load("coin").free("p").assume("p > 1/2")
    assert drawn(model, estimators=cx.gradient("IS", "p")).get_title().endswith("gradients in p, assuming p > 1/2")
    sliver = cx.load("coin").free("p").assume("(p**2 - 1/2)**2 < 1/10**12")
    assert "always 0" not in legend(drawn(sliver, estimators="IS"))[0]


def paying(reward):
    rows = [{"state": "s", "action": a, "next": "s", "reward": r} for a, r in (("a", reward), ("b", 0))]
    return {"start": "s", "horizon": 1, "transitions": rows, "target": {"*": "uniform"}, "behavior": {"*": "uniform"}}


@pytest.mark.parametrize("exponent", [400, -400])
def test_a_distribution_past_the_range_of_floats(exponent):
    ax = drawn(paying(f"3e{exponent}"), "distribution", "IS")
    assert [line[0, 0] for line in ax.collections[0].get_segments()] == [0, 3]
    assert f"10^{{{exponent}}}" in ax.get_xlabel()


def test_orders_of_one_class_look_different():
    # With two absorbing states Var ON is p(1 - p)(T - 1)^2, and on coin it is p(1 - p)T.
    model = paying(1) | {"parameters": {"p": {"range": "(0, 1)"}}, "target": {"*": {"a": "p", "b": "1 - p"}}}
    model["transitions"] = [
        {"state": "s", "action": "a", "next": "high", "reward": 0},
        {"state": "s", "action": "b", "next": "low", "reward": 0},
        *({"state": s, "action": a, "next": s, "reward": int(s == "high")} for s in ("high", "low") for a in "ab"),
    ]
    looks = {}
    for one in (model, cx.load("coin").free("p")):
        looks |= {fill.get_label(): fill.get_hatch() for fill in drawn(one, "phases", "ON").collections}
    assert len(looks) == len(set(looks.values())) == 2


def test_the_changes_of_ranking_say_which_curves_they_leave_out():
    ax = drawn("counterexample-c-repeated", estimators="IS,PDIS,WIS", horizon=10, episodes=2)
    assert "ranking changes, not all of WIS" in legend(ax)
