"""A written proof finds the moments by a table of paths, or by a recursion over the steps."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice

from cisexact import checker
from cisexact.algebra.numbers.exact import to_exact, to_fraction
from cisexact.analysis.explaining.paths import paths
from cisexact.claims.certificates.tables import spelled
from cisexact.errors import CoverageWarning
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.render.exports.latex.notation import (
    display,
    horizon_ranges,
    is_identically_zero,
    math,
    parenthesized,
    prose_list,
    table,
)
from cisexact.render.exports.latex.setting import READS_Q, path_text
from cisexact.render.exports.latex.subject import ProofSubject
from cisexact.render.text import latex_words

_EXACT_BITS = 1_000  # A longer fraction is shown by its decimal even where it stands alone.
_MOST_VALUES, _MOST_WEIGHTS, _MOST_ROWS = 32, 30, 24
_RECURSIVE = {*checker.LINEAR, "recurrence"}
_ADDED = {
    "PDIS": r"\rho_t r_t W",
    "ON": "r_t W",
    "SIS": "w_t r_t W",
    "ASIS": r"\hat w_t r_t W",
    "CLIP": r"\bar\rho_t r_t W",
    "DR": r"(\rho_t (r_t - Q_t(s_t, a_t)) + V_t(s_t)) W",
    "DRL": r"w_t (r_t - Q_t(s_t, a_t)) W + V_t(s_t) U_0",
}
_SCALED = {"IS": r"\rho_t", "PDIS": r"\rho_t", "DR": r"\rho_t", "CLIP": r"\bar\rho_t"}

RECURSION = (
    r"Let each step replace a vector $Y$ of registers by $A_t Y$, where the matrix $A_t$ depends only on $t$ and the "
    r"transition $(s_t, a_t, r_t, s_{t+1})$. Let $m_t(s)$ and $M_t(s)$ be the means of $Y$ and $Y Y^\top$ after $t$ "
    r"steps, counted on the event $s_{t+1} = s$ alone. Then"
    "\n\n"
    + display(
        r"m_t(s') = \sum P\, A_t\, m_{t-1}(s) \quad\text{and}\quad M_t(s') = \sum P\, A_t\, M_{t-1}(s)\, A_t^\top,"
    )
    + "\n\n"
    r"where the sums are over the transitions $(s, a, r, s')$, and $P$ is the probability of one from its state $s$. "
    r"The sums of $m_T(s)$ and $M_T(s)$ over the states hold the mean and the mean square of each register.",
    r"Given $s_t$, the transition at step $t$ is independent of the earlier ones, and so of $Y$.",
)


def method_blocks(subject: ProofSubject, model: checker.Model) -> Iterator[str]:
    """How the moments follow from the model. It depends only on the kinds of the estimators."""
    notation, kinds = subject.notation, {one: model.estimator(one)[0] for one in subject.estimators}
    if built_in := [one for one, kind in kinds.items() if kind in checker.LINEAR]:
        yield (
            "Start a register $X$ at $0$ and the others at $1$, and let each step replace them all as follows. By "
            f"induction the last $X$ is the estimate, so {notation.lemma(RECURSION)} gives its moments exactly."
            + r" ON is the return of an episode under $\pi$, whose mean is $v$."
            * ("ON" in built_in)
        )
    for one in built_in:
        yield display(
            f"${notation.estimator(one)}$: {prose_list(map(math, _rule(subject, model, one)))}.", is_math=False
        )
    if own := [f"${notation.estimator(one)}$" for one, kind in kinds.items() if kind == "recurrence"]:
        lemma = notation.lemma(RECURSION)
        yield f"{lemma} gives the moments of {prose_list(own)} from the recurrence in the definition."
    if rest := [one for one, kind in kinds.items() if kind not in _RECURSIVE]:
        yield (
            f"A moment of {prose_list(f'${notation.estimator(one)}$' for one in rest)} is a finite sum over the paths"
            + " or their samples of size $n$" * (subject.question.episodes > 1 and any(map(model.is_joint, rest)))
            + ", each with its probability and the value that the definition gives it."
        )


def at_horizon(subject: ProofSubject, model: checker.Model, horizon: int) -> Iterator[str]:
    """The moments at one horizon, and the sign of each difference."""
    yield f"Take $T = {horizon}$."
    for one in subject.estimators:
        if model.estimator(one)[0] not in _RECURSIVE:
            law = _law(() if _is_limit(subject, model, one) else model.outcomes(one, horizon))
            yield from _sums(subject, model, one, law) if len(law) <= _MOST_VALUES else ()
    yield from _results(subject, model, horizon)


def range_blocks(subject: ProofSubject, model: checker.Model, horizons: Sequence[int]) -> Iterator[str]:
    """Every horizon, in numbers. Of many horizons only the differences are shown, side by side."""
    labels = [subject.label(*pair) for pair in subject.quantities]
    labels += [f"{subject.difference(index)}(T)" for index in range(len(subject.comparisons))]
    skipped = len(subject.quantities) * (len(horizons) > _MOST_ROWS)
    rows = [
        [str(one), *(f"${subject.notation.short(x)}$" for x in _row(subject, model, one)[skipped:])] for one in horizons
    ]
    columns = ["$T$", *(f"${label}$" for label in labels[skipped:])]
    rounded = any(r"\approx" in cell for row in rows for cell in row)
    yield (
        f"At {horizon_ranges(horizons)} this is a finite computation in fractions, with these results."
        + " A long fraction is shown to six significant digits, which keep its sign." * rounded
    )
    whole = (row + ["undefined"] * (len(columns) - len(row)) for row in rows)
    yield table(columns, whole, side_by_side=len(horizons) > _MOST_ROWS)


def path_blocks(
    subject: ProofSubject, model: checker.Model, source: Model, estimators: Mapping[str, Estimator]
) -> Iterator[str]:
    """The table of paths of ``source``, which is ``model`` at its last step, and the sums over it."""
    notation, horizon, n = subject.notation, model.last, subject.question.episodes
    single = [one for one in subject.estimators if n == 1 or not model.is_joint(one)]
    with warnings.catch_warnings(action="ignore", category=CoverageWarning):
        found = [paths(source, [estimators[one]], horizon).paths for one in (*single, "ON")]
    columns = [[next(iter(path.estimates.values())) for path in listed] for listed in found[:-1]]
    chances = {"behavior": [one.probability for one in found[-1]], "target": [x.target_probability for x in found[-1]]}
    yield (
        "The table lists every path, with its probability under each policy and the value of each estimator. A step is "
        "(state, action, reward)."
        + rf" ${notation.estimator('ON')}$ is weighed under $\pi$, and its mean is ${notation.value}$."
        * ("ON" in single)
    )
    rows = (
        [path_text(spelled(path.episode), notation), *("" if x is None else f"${notation.number(x)}$" for x in row)]
        for path, *row in zip(found[-1], *chances.values(), *columns, strict=True)
    )
    yield table(["path", r"under $\mu$", r"under $\pi$", *(f"${notation.estimator(one)}$" for one in single)], rows)
    for one in subject.estimators:
        if one in single:
            pairs = zip(columns[single.index(one)], chances[model.policy(one)], strict=True)
            law = _law((to_fraction(to_exact(x)), to_fraction(to_exact(p))) for x, p in pairs if p)
            moments = [checker.total(chance * value**k for value, chance in law.items()) for k in (1, 2)]
            checker.need(moments == [model.raw_moment(one, k, horizon) for k in (1, 2)], f"the paths of {one} disagree")
        else:
            law = _law(model.outcomes(one, horizon))
        yield from _sums(subject, model, one, law)
    is_averaged = n > 1 and any(function in ("var", "mse") and one in single for function, one in subject.quantities)
    yield "So" + r", dividing each variance on one path by $n$," * is_averaged
    yield from _results(subject, model, horizon)


def weight_blocks(
    subject: ProofSubject, model: checker.Model, horizon: int, *, is_whole: bool = False
) -> Iterator[str]:
    """The weights and the Q that the estimators read. Unless the table must be whole, it stops at a page."""
    kinds = {model.estimator(one)[0] for one in subject.estimators}
    columns: dict[str, Callable[[int, checker.Step], checker.Number | None]] = {}
    if any(map(model.reads_w, subject.estimators)):
        columns[r"d_t^\pi(s)"] = lambda t, step: model.law("target", t).get(step.state, checker.ZERO)
        columns[r"d_t^\mu(s)"] = lambda t, step: model.law("behavior", t)[step.state]
        columns["w_t"] = model.w
    if "ASIS" in kinds and "weights" not in model.source:
        columns[r"\bar d^\pi(s)"] = lambda t, step: model.long_run("target")[step.state]
        columns[r"\bar d^\mu(s)"] = lambda t, step: model.long_run("behavior")[step.state]
        columns[r"\hat w_t"] = model.approximate_w
    if kinds & READS_Q:
        columns["Q_t(s, a)"] = lambda t, step: model.q(t, horizon, step.state, step.action)
        columns["V_t(s)"] = lambda t, step: model.v(t, horizon, step.state)
    if not columns:
        return
    is_fixed = all("bar" in one or "hat" in one for one in columns) and not subject.question.varies
    places = (
        model.reached("behavior", None)
        if is_fixed
        else ((t, s) for t in range(1, horizon + 1) for s in model.law("behavior", t))
    )
    pairs = ((t, step) for t, s in places for step in {x.action: x for x in model.steps("behavior", t, s)}.values())
    every = ((t, step) for t, step in pairs if step.action is not None)
    shown = list(islice(every, None if is_whole or is_fixed else _MOST_WEIGHTS))
    cut = next(every, None) is not None

    def row(t: int, step: checker.Step) -> list[str]:
        values = (column(t, step) for column in columns.values())
        cells = (
            "none" if x is None else f"${subject.notation.short(x, _EXACT_BITS if is_whole else 60)}$" for x in values
        )
        return ["any" if is_fixed else str(t), latex_words(step.state), latex_words(step.action), *cells]

    yield (
        rf"The estimators read these numbers at the {'first ' * cut}pairs that $\mu$ can reach"
        + (f", when $T = {horizon}$." if kinds & READS_Q else "." if is_fixed else f" by step ${horizon}$.")
        + " Terminal states are left out." * bool(model.terminal)
        + " The later pairs follow from their definitions in the same way." * cut
        + r" $Q$ counts as $0$ where $\pi$ is $0$." * bool(kinds & READS_Q)
    )
    yield table(["$t$", "state $s$", "action $a$", *(f"${one}$" for one in columns)], (row(*pair) for pair in shown))


def _rule(subject: ProofSubject, model: checker.Model, estimator: str) -> Iterator[str]:
    """What `checker.Model.rule` does, in symbols."""
    kind = model.estimator(estimator)[0]
    windows = len(model.registers(estimator)) - 2
    yield rf"W \gets \gamma {_SCALED.get(kind, '')} W"
    yield from [r"U_0 \gets \gamma w_t W"] * (windows > 0)
    yield from [rf"U_j \gets \gamma \rho_t U_{{j-1}} \text{{ for }} 0 < j < {windows}"] * (windows > 1)
    if kind == "SOPE":
        yield r"X \gets X + " + (rf"\rho_t r_t U_{{{windows - 1}}}" if windows else _ADDED["SIS"])
    else:
        setting = subject.notation.expression(estimator.partition(":")[2] or 0)  # Not its value in this one model.
        clipped = rf", \text{{ where }} \bar\rho_t = \min(\rho_t, {setting})" * (kind == "CLIP")
        yield r"X \gets \rho_t (X + r_t W)" if kind == "IS" else rf"X \gets X + {_ADDED[kind]}{clipped}"


def _differences(model: checker.Model, horizon: int) -> list[checker.Number]:
    """There are none where the statement divides by zero."""
    try:
        return [checker.ZERO + left - right for left, _, right in model.comparisons(horizon)]
    except checker.Undefined:
        return []


def _row(subject: ProofSubject, model: checker.Model, horizon: int) -> list[checker.Number]:
    return [*(model.quantity(*pair, horizon) for pair in subject.quantities), *_differences(model, horizon)]


def _law(outcomes: Iterable[tuple[checker.Number, checker.Number]]) -> dict[checker.Number, checker.Number]:
    law: dict[checker.Number, checker.Number] = defaultdict(Fraction)
    for value, chance in outcomes:
        law[value] += chance
    return law


def _is_limit(subject: ProofSubject, model: checker.Model, estimator: str) -> bool:
    """Whether only the delta method is needed, and so no sum over the samples."""
    return model.is_joint(estimator) and all(x == "avar" for x, one in subject.quantities if one == estimator)


def _sums(
    subject: ProofSubject, model: checker.Model, estimator: str, law: Mapping[checker.Number, checker.Number]
) -> Iterator[str]:
    """Over the distinct values, each with the total probability of its paths."""
    number, label = subject.notation.number, subject.notation.estimator(estimator)
    is_joint = subject.question.episodes > 1 and model.is_joint(estimator)
    functions = {function for function, one in subject.quantities if one == estimator}
    if "avar" in functions and model.is_joint(estimator):
        yield f"The formula of the delta method, summed over the paths, gives the limit for ${label}$."
        if not (functions := functions - {"avar"}):
            return
    yield f"With $X = {label}$ on {'a sample of $n$ paths' if is_joint else 'one path'}, summing over its values gives"
    for k, power in ((1, ""), (2, "^2"))[: 2 if functions & {"var", "avar"} else 1]:
        terms = (
            rf"{_factor(number(chance))} {parenthesized(number(value))}{power}"
            for value, chance in law.items()
            if not is_identically_zero(value)
        )
        moment = checker.total(chance * value**k for value, chance in law.items())
        yield display(rf"\mathrm{{E}}(X{power}) = {' = '.join(filter(None, (' + '.join(terms), number(moment))))}")


def _factor(text: str) -> str:
    return parenthesized(text) + r" \cdot" if "+" in text or "-" in text or "/" in text else text


def _results(subject: ProofSubject, model: checker.Model, horizon: int) -> Iterator[str]:
    for pair in subject.quantities:
        yield display(subject.notation.equation(subject.label(*pair), model.quantity(*pair, horizon), _EXACT_BITS))
    for index, value in enumerate(differences := _differences(model, horizon)):
        yield display(subject.signed(f"{subject.difference(index)}({horizon})", value) + ".", is_math=False)
    if not differences:
        yield f"With these values the statement divides by zero at $T = {horizon}$, which counts as false."
