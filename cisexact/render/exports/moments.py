"""The steps of a written proof that hold at given parameters: the moments, the hypotheses and the comparisons."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

from cisexact import checker
from cisexact.algebra.numbers.exact import bit_size, to_exact
from cisexact.analysis.explaining.paths import paths
from cisexact.claims.certificates.tables import spelled
from cisexact.errors import CoverageWarning, LimitError
from cisexact.estimators.estimator import Estimator
from cisexact.model.model import Model
from cisexact.render.exports import notation as tex
from cisexact.render.exports.notation import RELATIONS, Notation, display, listing, table
from cisexact.render.exports.setting import READS_Q, READS_W, kinds_of, path_text

_LONGEST_BITS = 150  # A table of paths is for following by hand.
_RULES = {
    "IS": (r"\gamma \rho_t", r"\rho_t", r"\rho_t r_t"),
    "PDIS": (r"\gamma \rho_t", "1", r"\rho_t r_t"),
    "SIS": (r"\gamma", "1", "w_t r_t"),
    "ON": (r"\gamma", "1", "r_t"),
    "ASIS": (r"\gamma", "1", r"\hat w_t r_t"),
    "CLIP": (r"\gamma \bar\rho_t", "1", r"\bar\rho_t r_t, \text{ with the clipped ratio } \bar\rho_t"),
    "DR": (r"\gamma \rho_t", "1", r"\rho_t (r_t - Q_t(s_t, a_t)) + V_t(s_t)"),
    "DRL": (r"\gamma", "1", r"w_t (r_t - Q_t(s_t, a_t) + \gamma V_{t+1}(s_{t+1}))"),
}


class Subject(NamedTuple):
    """What a document is about. ``estimators`` has those that the statement names, as the checker reads the names."""

    question: checker.Question
    notation: Notation
    estimators: Sequence[str]

    @property
    def kinds(self) -> set[str]:
        return kinds_of(self.question, self.estimators)

    @property
    def relations(self) -> int:
        return sum(word in RELATIONS for word in checker.tokens(self.question.conclusion))

    def difference(self, index: int) -> str:
        """The name of the left side less the right, with the number of the relation if there are several."""
        return f"f_{{{index + 1}}}" if self.relations > 1 else "f"


def method_blocks(subject: Subject) -> Iterator[str]:
    """How the moments follow from the model without a list of paths."""
    kinds = sorted(subject.kinds & _RULES.keys() | {"ON"})
    yield (
        r"Start from $W = 1$ and $X = 0$, and let each step replace $(W, X)$ by $(\alpha W, \beta X + \delta W)$. With "
        r"the coefficients below, the last $X$ is the estimate. ON is the return under $\pi$, whose mean is $v$."
        + r" For DRL, $V_{T+1} = 0$, and $\delta$ also has the term $V_1(s_1)$ at $t = 1$."
        * ("DRL" in kinds)
    )
    rows = ([kind, *(f"${part}$" for part in _RULES[kind])] for kind in kinds)
    yield table(["estimator", r"$\alpha$", r"$\beta$", r"$\delta$"], rows)
    yield (
        "The coefficients depend on the past only through the state. So the means of $W$, $X$, $W^2$, $WX$ and $X^2$ "
        "on the event $s_{t+1} = s$ are linear in those of the step before, and $T$ such steps give the moments."
        + " For the other estimators they are sums over all paths."
        * bool(subject.question.own or subject.kinds - set(kinds))
    )


def moment_blocks(subject: Subject, model: checker.Model, horizons: Iterable[int]) -> Iterator[str]:
    number = subject.notation.with_decimal
    for horizon in horizons:
        lines = [f"v = {number(model.quantity('mean', 'ON', horizon))}"]
        for one in subject.estimators:
            mean, variance = (number(model.quantity(x, one, horizon)) for x in ("mean", "var"))
            label = tex.estimator(one)
            lines += rf"\mathrm{{E}}({label}) = {mean}", rf"\mathrm{{Var}}({label}) = {variance}"
        yield f"At $T = {horizon}$: {listing(map(tex.math, lines))}."


def path_blocks(
    subject: Subject, model: checker.Model, source: Model, estimators: Mapping[str, Estimator]
) -> Iterator[str]:
    """The table of paths of ``source``, which is ``model`` at its last step, and the sums over it."""
    number, horizon, n = subject.notation.number, model.last, subject.question.episodes
    yield from _weight_blocks(subject, model, horizon)
    single = {label: one for label, one in estimators.items() if n == 1 or not model.is_joint(label)}
    with warnings.catch_warnings(action="ignore", category=CoverageWarning):
        columns = {label: paths(source, [one], horizon) for label, one in single.items()}
    listed = columns["ON"].paths
    estimates = [[path.estimates[next(iter(found.policies))] for path in found.paths] for found in columns.values()]
    rows = [[path.probability, path.target_probability, *more] for path, *more in zip(listed, *estimates, strict=True)]
    if any(x is not None and bit_size(to_exact(x)) > _LONGEST_BITS for row in rows for x in row):
        raise LimitError("the numbers are too long for a table of paths. Try search --shrink, or write a script")
    yield (
        r"The table lists every path, with its probability under each policy and the value of each "
        r"estimator. A step is "
        r"(state, action, reward). ON is weighed by the probability under $\pi$, and its mean is $v$."
    )
    yield table(
        ["path", r"under $\mu$", r"under $\pi$", *(f"${tex.estimator(label)}$" for label in columns)],
        (
            [path_text(spelled(path.episode), subject.notation), *("" if x is None else f"${number(x)}$" for x in row)]
            for path, row in zip(listed, rows, strict=True)
        ),
    )
    for label in estimators:
        if label in columns:
            law = cast(dict[Fraction, Fraction], columns[label].distribution(next(iter(columns[label].policies))))
        else:
            yield (
                f"Over the samples of ${n}$ paths, each value of ${tex.estimator(label)}$ has the "
                "probability before it:"
            )
            law = defaultdict(Fraction)
            for value, chance in cast(list[tuple[Fraction, Fraction]], model.outcomes(label, horizon)):
                law[value] += chance
        yield from _sums(subject, label, dict(sorted(law.items())), n if label in columns else 1)


def bound_blocks(subject: Subject, model: checker.Model, horizon: int) -> Iterator[str]:
    """The quantities in a named bound."""
    number, bound = subject.notation.number, subject.question.bound
    if bound == "theorem-4-upper":
        yield f"The constant of the bound is {tex.math('M^2 = ' + number(model.term(1, 'M_squared')))}."
    if bound == "pdis-upper":
        yield f"The largest ratio is {tex.math('U = ' + number(model.term(1, 'U')))}."
    squares = {"pdis-upper": ("r", "r_t"), "corollary-5": ("ε", r"(\hat w_t - w_t)")}
    squares |= dict.fromkeys(("theorem-6", "theorem-6-repaired"), ("w", "w_t"))
    if bound in squares:
        key, label = squares[bound]
        terms = ", ".join(tex.math(number(model.term(t, f"E({key}{key})"))) for t in range(1, horizon + 1))
        yield rf"From $t = 1$ to ${horizon}$, $\mathrm{{E}}[{label}^2]$ is {terms}."


def hypothesis_blocks(subject: Subject, model: checker.Model, horizon: int) -> Iterator[str]:
    """The numbers that decide each hypothesis at this horizon."""

    def cell(value: checker.Number) -> str:
        return f"${subject.notation.number(value)}$"

    last, hypotheses = subject.question.reach(model), subject.question.hypotheses
    if "coverage" in hypotheses:
        rows = [(model.row("target", t, s), model.row("behavior", t, s)) for t, s in model.reached("target", last)]
        chances = (cell(mu.get(action, checker.ZERO)) for pi, mu in rows for action in pi if pi[action] != 0)
        yield rf"The actions that $\pi$ can take have these probabilities under $\mu$: {listing(chances)}."
    if {"nonnegative-rewards", "bounded-rewards"} & set(hypotheses):
        yield (
            r"The rewards that $\mu$ can earn are "
            rf"{listing(cell(s.reward) for row in model.taken(last) for s in row)}."
        )
    if "weight-covariances" in hypotheses:
        yield r"The covariances $\mathrm{Cov}(\rho_{1:k}, r_t \rho_{1:k})$, with steps counted from the start, are:"
        yield table(
            ["start", "$t$", "$k$", "covariance"],
            (
                [tex.name(state) + f" at step ${first}$" * subject.question.varies, str(t), str(k), cell(value)]
                for first, state, t, k, value, _ in model.covariances("weight-covariances", horizon)
                if state not in model.terminal
            ),
        )
    if "term-covariances" in hypotheses:
        columns = [r"$\mathrm{Cov}(\rho_{1:t} r_t, \rho_{1:k} r_k)$", r"$\mathrm{Cov}(w_t r_t, w_k r_k)$"]
        yield "The covariances of the terms are:"
        yield table(
            ["$t$", "$k$", *columns],
            ([str(t), str(k), cell(a), cell(b)] for *_, t, k, a, b in model.covariances("term-covariances", horizon)),
        )
    if "bounded-weights" in hypotheses and not subject.question.varies:
        late = model.law("behavior", len(model.states) + 1)
        shares = listing(f"{tex.name(state)} ({cell(model.long_run('behavior')[state])})" for state in late)
        yield (
            rf"At step ${len(model.states) + 1}$, $\mu$ can be only in {shares}, which have the positive long-run "
            "frequencies in brackets. So no transient state lies on a cycle, and $w_t$ is bounded."
        )


def comparison_blocks(subject: Subject, model: checker.Model, horizons: Iterable[int]) -> Iterator[str]:
    number, rows, excused = subject.notation.with_decimal, [], None
    for horizon in horizons:
        try:
            comparisons = model.comparisons(horizon)
        except checker.Undefined:
            yield f"With these values the statement divides by zero at $T = {horizon}$, so it is not true."
            return
        for left, relation, right in comparisons:
            holds = checker.RELATIONS[relation](left, right)
            excused = excused or (horizon if not holds and subject.question.true_at(model, horizon) else None)
            rows.append(
                [
                    str(horizon),
                    f"${number(left)}$",
                    f"${RELATIONS[relation]}$",
                    f"${number(right)}$",
                    "yes" if holds else "no",
                ]
            )
    yield "The comparisons are then, in the order of the statement:"
    yield table(["$T$", "left side", "claimed", "right side", "true"], rows)
    if excused:
        yield f"Nothing is claimed from $T = {excused}$ on, since the hypothesis on covariances fails there."
        yield from hypothesis_blocks(subject, model, excused)


def _weight_blocks(subject: Subject, model: checker.Model, horizon: int) -> Iterator[str]:
    """The weights and the Q that the estimators read, where the model does not list them."""
    kinds, columns, rows = subject.kinds, [], {}
    columns += ["$w_t$"] * bool(kinds & READS_W) + [r"$\hat w_t$"] * ("ASIS" in kinds)
    columns += ["$Q_t(s, a)$", "$V_t(s)$"] * bool(kinds & READS_Q)
    for t in range(1, horizon + 1) if columns else ():
        for step in (step for state in sorted(model.law("behavior", t)) for step in model.steps("behavior", t, state)):
            if step.action is not None:
                found = [model.w(t, step) for _ in kinds & READS_W][:1]
                weights = [*found, *([model.approximate_w(t, step)] if "ASIS" in kinds else [])]
                if kinds & READS_Q:
                    weights += model.q(t, horizon, step.state, step.action), model.v(t, horizon, step.state)
                cells = ["none" if x is None else f"${subject.notation.number(x)}$" for x in weights]
                rows[t, step.state, step.action] = [str(t), tex.name(step.state), tex.name(step.action), *cells]
        if all(state in model.terminal for state in model.law("behavior", t)):
            break
    if rows:
        yield (
            r"The estimators read these numbers at the pairs that $\mu$ can reach."
            + r" $Q$ counts as $0$ where $\pi$ is $0$." * bool(kinds & READS_Q)
        )
        yield table(["$t$", "state $s$", "action $a$", *columns], rows.values())


def _sums(subject: Subject, label: str, law: Mapping[Fraction, Fraction], averaged: int) -> Iterator[str]:
    """Over the distinct values, each with the total probability of its paths."""
    number, name = subject.notation.number, tex.estimator(label)
    moments = [checker.total(chance * value**power for value, chance in law.items()) for power in (1, 2)]
    for moment, power in zip(moments, ("", "^2"), strict=True):
        terms = (
            f"{number(chance)} {tex.parenthesized(number(value))}{power}" for value, chance in law.items() if value
        )
        shown = f"({name})" if power and ":" in label else name
        yield display(rf"\mathrm{{E}}({shown}{power}) = {' + '.join(terms) or 0} = {number(moment)}")
    gap = f"{number(moments[1])} - {tex.parenthesized(number(moments[0]))}^2"
    gap = gap if averaged == 1 else f"{tex.parenthesized(gap)} / {averaged}"
    yield display(rf"\mathrm{{Var}}({name}) = {gap} = {number((moments[1] - moments[0] ** 2) / averaged)}")
