"""Proofs for all horizons about IS, PDIS and ON on seeded random models, and how many the checker accepts."""

import os
import sys
import warnings
from collections import Counter
from pathlib import Path
from statistics import median
from time import process_time

from harness import Check, duration

import cisexact as cx

sys.path.append(str(Path(__file__).parents[2]))

from support.forging import outcome
from support.models import random_model

MODELS = int(os.environ.get("CISEXACT_MODELS", "15"))
STATEMENTS = [
    ("Var(PDIS) <= Var(IS)", "Var(IS) <= Var(PDIS)"),
    ("Var(ON) <= Var(PDIS)", "Var(PDIS) <= Var(ON)"),
    ("Var(ON) <= MSE(IS)", "MSE(IS) <= Var(ON)"),
    ("Bias(PDIS) == 0", "Var(ON) <= 4 * T^2"),
]


def rows():
    warnings.simplefilter("ignore", cx.CoverageWarning)
    for statements in STATEMENTS:
        outcomes, seconds = Counter(), []
        for seed in range(MODELS):
            for statement in statements:
                proof = cx.prove(random_model(seed, states=4, coverage=seed % 5 > 0), statement, "all", timeout=None)
                if proof.verdict == "proved":
                    document, start = cx.certificate(proof), process_time()
                    outcomes[outcome(document)] += 1
                    seconds.append(process_time() - start)
        share = outcomes["accepted"] / len(seconds)
        yield {
            "Statements": "; ".join(statements),
            "Proofs": len(seconds),
            "Accepted": Check(f"{outcomes['accepted']} ({share:.0%})", share >= 0.9),
            "Rejected": Check(str(outcomes["Rejected"]), not outcomes["Rejected"]),
            "Median check": duration(median(seconds)),
            "Slowest check": duration(max(seconds)),
        }
