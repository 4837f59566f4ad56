"""No change to a certificate gets a false one accepted. The package's prover says which are false."""

import copy
import random
import re

import pytest

import cisexact as cx
from support.forging import leaves, outcome

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

A, COIN = cx.load("counterexample-a"), cx.load("coin")
SWAPS = {"<=": "<", " < ": " > ", "(IS": "(SIS", "(0": "[0", "1)": "1]", "proved": "disproved", "disproved": "proved"}


def changes(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1]
    if not isinstance(value, str):
        return []
    numbers = [f"{value[: m.start()]}{int(m[0]) + 1}{value[m.end() :]}" for m in re.finditer("[0-9]+", value)]
    return [*numbers[:3], *(value.replace(old, new, 1) for old, new in SWAPS.items() if old in value)]


def is_true(document):
    model, horizons = cx.load(document["model"]), document["horizons"]
    options = {"episodes": document["episodes"], "timeout": None}
    found = cx.prove(model, document["statement"], horizons, **options).to_dict()
    if document["witness"] is not None:
        at_witness = cx.prove(model.at(document["witness"]), document["statement"], document["horizon"], **options)
        if at_witness.verdict != "disproved":
            return False
    return found["verdict"] == document["verdict"] and document["region"] in (None, found["region"])


@pytest.mark.parametrize(
    ("model", "statement", "horizons"),
    [
        (A, "Var(IS) < Var(PDIS)", "2"),
        (A, "theorem-6", "1..2"),
        (A.free("p"), "Var(IS) < Var(PDIS)", "2"),
        (COIN, "Var(PDIS) <= Var(IS)", "all"),
        (COIN.free("p"), "Var(ON) <= Var(SIS)", "all"),
    ],
)
def test_a_changed_certificate_is_accepted_only_if_it_is_true(model, statement, horizons):
    document = cx.certificate(cx.prove(model, statement, horizons, timeout=None))
    document["values"] = []  # Otherwise they would give away nearly every change.
    mutants = []
    for *parents, key in leaves(document):
        if key not in ("kind", "format", "digest", "argument_digest", "description", "name"):
            node = document
            for parent in parents:
                node = node[parent]
            mutants += [(parents, key, value) for value in changes(node[key])]
    outcomes = []
    for parents, key, value in random.Random(0).sample(mutants, 12):
        altered = node = copy.deepcopy(document)
        for parent in parents:
            node = node[parent]
        node[key] = value
        outcomes.append(outcome(altered))
        assert outcomes[-1] != "accepted" or is_true(altered), (*parents, key, value)
    assert outcomes.count("Rejected") >= len(outcomes) / 4
