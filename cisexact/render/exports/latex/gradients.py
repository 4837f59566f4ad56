"""This module turns a statement about gradients into a question that the independent checker can read.

The checker has no derivatives. So each differentiated estimator is given by its tables, and so is the estimator that
the checker calls ON, whose mean it takes for the value.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from cisexact import checker
from cisexact.claims.certificates.tables import tables
from cisexact.claims.proofs.proof import Proof
from cisexact.errors import InputError, NoAnswerError
from cisexact.estimators.builtin.classical import ON
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.gradients.gradient import gradient, truth
from cisexact.model.model import Model
from cisexact.render.exports.latex.subject import argument_of

_NAMED_ON = "O N"  # The ON that a statement names, whose mean need not be the slope. Names are printed without spaces.


class Derivatives(checker.Question):
    """``own`` has the differentiated estimators that the statement names."""

    def __init__(self, certificate: dict[str, checker.Json], proof: Proof, own: Mapping[str, Estimator]) -> None:
        super().__init__(certificate | {"gradient": None})
        self.parameter = str(proof.gradient)
        self.conclusion = re.sub(r"(?<=\w)\s*\(\s*ON\s*\)", f"({_NAMED_ON})", self.conclusion)
        # Under any other spelling, the checker would take the built-in estimator and not its derivative.
        names = (_NAMED_ON if x == "ON" else argument_of(checker.tokens(f"f({x})")) for x in own)
        self.estimators = dict(zip(names, own.values(), strict=True))
        self.estimators["ON"] = truth(gradient(ON, self.parameter))
        found = proof.to_dict()
        self.own = tables(found, proof.model, self.estimators)
        with suppress(InputError, NoAnswerError):  # An end may have no model.
            faces = list(dict.fromkeys([*found["faces"], *_closed_ends(proof.model)]))
            self.own |= tables(found | {"faces": faces}, proof.model, {"ON": self.estimators["ON"]})

    def is_true(self, model: checker.Model, only: int | None = None) -> bool:
        """A table for a range has REINFORCE, which misses the slope of a probability at a point where that is 0."""
        if {"value", "bias", "mse"} & {word.lower() for word in checker.tokens(self.conclusion)}:
            horizons = [None] if "output" in self.own["ON"] else [only] if only else self.horizons
            checker.need(
                not self._vanishes(model) or all(model.table("ON", one)["at"] for one in horizons),
                f"the slope of the value has no table where a target probability that moves with {self.parameter} is 0",
                checker.Beyond,
            )
        return super().is_true(model, only)

    def _vanishes(self, model: checker.Model) -> bool:
        """Whether an entry of the target that names the parameter, and a free one, is 0 in this model."""
        target = self.model["target"]
        for t, state in model.reached("target", None):
            row = target.get(state, target.get("*", {}))
            for action, chance in model.row("target", t, state).items():
                names = set(checker.tokens((row[t - 1] if isinstance(row, list) else row)[action]))
                if self.parameter in names and names & set(self.free) and chance == 0:
                    return True
        return False


def _closed_ends(model: Model) -> Iterator[str]:
    """Those of the free parameters' ranges, which is where a probability is most often 0."""
    for one in model.parameters:
        ends = (one.range.lower, one.range.lower_closed), (one.range.upper, one.range.upper_closed)
        yield from (f"{one.name} = {end}" for end, is_closed in ends if is_closed and one.name in model.free_parameters)
