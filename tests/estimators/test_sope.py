"""SOPE:n against its two ends, and its recurrence against its definition."""

import pytest
from hypothesis import given, settings, strategies as st

import cisexact as cx
from cisexact.engines.linear.recursion import Recursion
from cisexact.engines.solver import Solver
from cisexact.estimators.builtin.classical import PDIS, SIS
from cisexact.estimators.builtin.sope import sope
from support.models import documents, random_model, ring, seeds, with_parameters, with_step


def raw(document, estimator, horizon, engine):
    found = Solver(document, horizon, engine).exact(estimator)
    return found.mean, found.variance + found.mean**2


@pytest.mark.parametrize("engine", ["paths", "recursion"])
@pytest.mark.parametrize(("n", "end"), [(0, SIS), (3, PDIS), (10**9, PDIS)])
def test_the_two_ends(n, end, engine):
    assert raw(ring(3), sope(n), 4, engine) == raw(ring(3), end, 4, "recursion")


def test_the_middle_is_unbiased_and_is_neither_end():
    means, seconds = zip(*(raw(ring(3), sope(n), 5, "recursion") for n in range(4)), strict=True)
    assert (len(set(means)), len(set(seconds))) == (1, 4)


@settings(max_examples=12)
@given(seeds, st.booleans(), st.booleans(), st.integers(1, 2))
def test_engines_agree(seed, coverage, varying, n):
    document = random_model(seed, coverage=coverage)
    document = with_step(document) if varying else document
    assert raw(document, sope(n), 4, "paths") == raw(document, sope(n), 4, "recursion")


@settings(max_examples=5)
@given(documents)
def test_engines_agree_with_parameters(document):
    document = with_parameters(document)
    assert raw(document, sope(1), 3, "paths") == raw(document, sope(1), 3, "recursion")


@pytest.mark.parametrize("n", [1, 3, 5, 6])
def test_registers_are_reused_and_capped(n):
    moves = [("a", "x", "a", 1), ("a", "y", "b", 0), ("b", "x", "a", 2), ("b", "y", "b", -1)]
    document = {
        "start": "a",
        "discount": "1/2",
        "transitions": [dict(zip(("state", "action", "next", "reward"), move, strict=True)) for move in moves],
        "target": {"*": {"x": "1/3", "y": "2/3"}},
        "behavior": {"*": "uniform"},
    }
    model, expected = cx.load(document), raw(document, sope(n), 8, "paths")
    assert raw(document, sope(n), 8, "recursion") == expected
    assert Recursion(model, [sope(n).on(model, None)], 8).expectation(2) == expected[1]
    assert len(sope(n).on(model, 8).recurrence.start) == (n if n < 6 else 2) + 2


def test_the_pdis_end_is_constant_in_time():
    model = cx.load(ring(3))
    assert Recursion(model, [sope(999).on(model, 1000)], 1000).is_constant


def test_an_episodic_model_at_a_huge_horizon():
    assert raw("counterexample-a", sope(1000), 10**12, "recursion") == raw("counterexample-a", PDIS, 2, "paths")


def test_refusals():
    for n in (-1, 1.0, True, "2"):
        with pytest.raises(cx.InputError, match="whole number"):
            sope(n)
    with pytest.raises(cx.LimitError, match="Use PDIS"):
        sope(10**5000)
    with pytest.raises(cx.LimitError, match="at most 50"):
        sope(10**9).on(cx.load(ring(3)), 10**10)


def test_name_and_equality():
    assert sope(2).name == "SOPE:2"
    assert sope(2) == sope(2) != sope(3)
