"""Advice on estimators, and the best behavior policy."""

from flint import fmpq

from cisexact.analysis.planning.advice import Advice, Need
from cisexact.analysis.planning.behavior import BestBehavior
from cisexact.render.document import Cell, Document, Note, Paragraph, Rounded, Table, Value
from cisexact.render.views.common import reasons, title

_ROWS_SHOWN = 20
_WORSE = "The present behavior has less variance. It needs another denominator, or it does not cover the target."


def advice(result: Advice) -> Document:
    needs = {name: one for name, one in result.estimators.items() if isinstance(one, Need)}
    rows = needs | ({"(bound)": result.bound} if isinstance(result.bound, Need) else {})
    columns = ["estimator", "variance", "bias", "guaranteed", "normal", "kurtosis", "needs"]
    best, practical = result.best, result.best_practical
    among = "" if len(needs) == len(result.estimators) else " of those computed"
    if best:
        verdict = f"{best} needs the fewest{among}."
    else:
        verdict = f"No estimator{among} is guaranteed to reach that error." if needs else "No estimator was computed."
    if practical and practical != best:
        verdict += f" Of those that need only logged episodes, {practical} does."
    return Document(
        title(result.model_name, result.horizon),
        Paragraph(
            "Episodes for an error of ",
            Rounded(result.error),
            " with confidence ",
            Rounded(result.confidence),
            f". {verdict}",
        ),
        Table(columns, (_need(name, one) for name, one in rows.items())),
        Note("Guaranteed is by Chebyshev's inequality, allowing for the bias. Normal is an approximation."),
        *(
            [Note("(bound) is the efficiency bound, for estimators that do not know the dynamics.")]
            * (len(rows) > len(needs))
        ),
        *(Note(f"{name}: {one.caution}.") for name, one in needs.items() if one.caution),
        *reasons([*result.estimators.values(), result.bound]),
        data=Table(
            ["estimator", "variance", "bias", "chebyshev", "normal", "needs"],
            (
                [name, *(None if x is None else Value(fmpq(x)) for x in one[:4]), one.knowledge]
                for name, one in rows.items()
            ),
        ),
    )


def _need(name: str, one: Need) -> list[Cell]:
    counts = (n and (f"{int(n):,}" if n < 10**12 else Rounded(fmpq(n))) for n in (one.chebyshev, one.normal))
    return [
        name,
        Rounded(one.variance),
        Rounded(one.bias),
        *counts,
        Rounded(one.kurtosis, 3) if one.kurtosis else None,
        one.knowledge,
    ]


def behavior(result: BestBehavior) -> Document:
    model = result.model
    rows: list[list[Cell]] = [
        [
            str(t),
            str(model.states[state]),
            str(model.actions[choice.action]),
            Value(choice.target),
            Value(choice.behavior),
        ]
        for t in range(1, model.resolve_horizon() + 1 if model.probabilities_depend_on_step else 2)
        for state, choices in enumerate(model.table(t))
        if state not in model.terminal
        for choice in choices
    ]
    columns = ["step", "state", "action", "target", "behavior"]
    present, rounded = (Value(x, decimal=True) for x in result.exact)
    return Document(
        title(model.name, model.horizon),
        Table(
            ["behavior", "Var PDIS"],
            [["present", present], ["best, rounded", rounded], ["best, enclosed", result.optimum]],
        ),
        *([Note(_WORSE)] * (result.exact.variance > result.exact.present)),
        Table(columns, rows[:_ROWS_SHOWN]),
        *([Note(f"The first {_ROWS_SHOWN} of {len(rows):,} probabilities.")] * (len(rows) > _ROWS_SHOWN)),
        *([Note("The policy is the same at every step.")] * (not model.probabilities_depend_on_step)),
        data=Table(columns, rows),
    )
