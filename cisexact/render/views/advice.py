"""These views show advice on estimators, and the best behavior policy."""

from collections.abc import Iterator
from itertools import islice

from flint import fmpq, fmpz

from cisexact.algebra.balls.enclosure import Enclosure
from cisexact.analysis.planning.advice import Advice
from cisexact.analysis.planning.behavior import BestBehavior
from cisexact.analysis.planning.crossover import Crossover
from cisexact.analysis.planning.needs import Need, bounds_of
from cisexact.engines.solver import Amount
from cisexact.render.document import Document, Inline, Paragraph, Remark, Rounded, Table, TableCell, Value
from cisexact.render.views.common import noted, outward, reasons, tidy, title

_ROWS_SHOWN = 20
_COLUMNS = ("estimator", "variance", "bias", "MSE", "guaranteed", "normal", "kurtosis", "needs")
_BOUND = "(bound) is the efficiency bound, for estimators that do not know the dynamics."
_WORSE = "The present behavior has less variance. It needs another denominator, or it does not cover the target."


def advice(result: Advice) -> Document:
    needs = {name: one for name, one in result.estimators.items() if isinstance(one, Need)}
    rows = needs | ({"(bound)": result.bound} if isinstance(result.bound, Need) else {})
    best, practical = result.best, result.best_practical
    among = "" if len(needs) == len(result.estimators) else " of those computed"
    among = among or " of those with a guarantee" * any(one.unproved for one in needs.values())
    if best:
        verdict = f"{best} needs the fewest{among}."
    else:
        verdict = "No estimator has a guarantee of that error." if needs else "No estimator was computed."
    if practical and practical != best:
        verdict += f" Of those that need only logged episodes, {practical} does."
    table = [_need(name, one) for name, one in rows.items()]
    # The MSE says more than the variance only where some estimator is biased.
    shows_mse = any(one.mse is not None for one in needs.values()) and any(
        one.asymptotic or any(bounds_of(one.bias)) for one in needs.values()
    )
    columns = [one for one in _COLUMNS if one != "MSE" or shows_mse]
    enclosed = any(isinstance(x, Enclosure) for one in rows.values() for x in (one.variance, one.kurtosis, one.mse))
    goal = ("Episodes for an error of ", Rounded(result.error), " with confidence ", Rounded(result.confidence))
    document = Document(
        title(result.model_name, result.horizon),
        Paragraph(*goal, f". {verdict}"),
        Table(columns, ([row[name] for name in columns] for row in table)),
        *map(_crossover, result.crossovers.values()),
        Remark("Guaranteed is by Chebyshev's inequality, allowing for the bias. Normal is an approximation."),
        *([Remark("MSE is at n = ", _count(result.mse_episodes) or "", ".")] * shows_mse),
        *([Remark("Some figures are from proved enclosures, whose worse ends give the counts.")] * enclosed),
        *([Remark(_BOUND)] * (len(rows) > len(needs))),
        *(Remark(f"{name}: {one.caution}.") for name, one in needs.items() if one.caution),
        *reasons([*result.estimators.values(), result.bound]),
        data=tidy(
            ["estimator", "variance", "bias", "chebyshev", "normal", "needs", "mse", "asymptotic"],
            ([name, *map(_whole, x[:4]), x.knowledge, _whole(x.mse), x.asymptotic] for name, x in rows.items()),
        ),
    )
    return noted(document, result.notes)


def _need(name: str, one: Need) -> dict[str, TableCell]:
    amounts = (_rounded(one.variance), _rounded(one.bias), _rounded(one.mse, 3))
    counts = (_count(one.chebyshev), _count(one.normal), _rounded(one.kurtosis, 3))
    return dict(zip(_COLUMNS, (name, *amounts, *counts, one.knowledge), strict=True))


def _whole(value: Amount | fmpz | None) -> TableCell:
    return value if value is None or isinstance(value, Enclosure) else Value(fmpq(value))


def _rounded(amount: Amount | None, digits: int = 6) -> TableCell:
    """An enclosure is shown whole unless it has the digits."""
    if not isinstance(amount, Enclosure):
        return None if amount is None else Rounded(amount, digits)
    if amount.digits <= digits:
        return outward(amount, digits)
    low, high = bounds_of(amount)
    return Rounded((2 * low + high) / 3, digits)  # Unlike an end, this is no short decimal, so it gets its mark.


def _count(n: fmpz | None) -> Inline | None:
    return None if n is None else f"{int(n):,}" if n < 10**12 else Rounded(fmpq(n))


def _crossover(one: Crossover) -> Paragraph:
    def run(first: int, last: int, name: str | None) -> str:
        return f"{name or 'neither is proved lower'} at n = {first:,}" + f" to {last:,}" * (last > first)

    head = f"{one.estimator} beats {one.other} from n = {one.beats_from:,} at each n tried. " if one.beats_from else ""
    tried = f"The lower MSE of {one.estimator} and {one.other}, among the numbers tried: "
    tried = f"{tried}{'; '.join(run(*each) for each in one.runs)}. " if one.lower else ""
    end = f"{one.eventually} is lower for all large n" if one.eventually else "neither is proved lower"
    return Paragraph(f"{head}{tried}Asymptotically, {end}.")


def behavior(result: BestBehavior) -> Document:
    model = result.model
    steps = model.resolve_horizon() if model.probabilities_depend_on_step else 1

    def rows() -> Iterator[list[TableCell]]:
        for t in range(1, steps + 1):
            for state, choices in enumerate(model.table(t)):
                for one in choices if state not in model.terminal else ():
                    names = str(t), str(model.states[state]), str(model.actions[one.action])
                    yield [*names, Value(one.target), Value(one.behavior)]

    columns, first = ["step", "state", "action", "target", "behavior"], list(islice(rows(), _ROWS_SHOWN + 1))
    present, rounded = (Value(x, decimal=True) for x in result.exact)
    return Document(
        title(model.name, model.horizon),
        Table(
            ["behavior", "Var PDIS"],
            [["present", present], ["best, rounded", rounded], ["best, enclosed", result.optimum]],
        ),
        *([Remark(_WORSE)] * (result.exact.variance > result.exact.present)),
        Table(columns, first[:_ROWS_SHOWN]),
        *[Remark(f"These are the first {_ROWS_SHOWN} probabilities; JSON and CSV have all.")]
        * len(first[_ROWS_SHOWN:]),
        *([Remark("The policy is the same at every step.")] * (steps == 1)),
        data=lambda: Table(columns, rows()),
    )
