"""This module writes out a named bound's constants, and its hypotheses, each with the numbers that decide it."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from cisexact import checker
from cisexact.render.exports.latex.notation import display, is_identically_zero, parenthesized, prose_list, table
from cisexact.render.exports.latex.subject import ProofSubject
from cisexact.render.text import latex_words

_HYPOTHESES = {
    "coverage": r"$\mu(a \mid s) > 0$ wherever $\pi(a \mid s) > 0$ in a state that $\pi$ can reach",
    "nonnegative-rewards": r"Every reward that $\mu$ can earn is at least $0$",
    "bounded-rewards": r"Every reward that $\mu$ can earn lies in $[-1, 1]$",
    "weight-covariances": r"From every state that $\mu$ can reach as the start, "
    r"$\mathrm{Cov}(\rho_{1:k}, r_t \rho_{1:k}) \ge 0$ for $1 \le t \le k \le T$",
    "term-covariances": r"$\mathrm{Cov}(\rho_{1:t} r_t, \rho_{1:k} r_k) \ge \mathrm{Cov}(w_t r_t, w_k r_k)$ "
    r"for $1 \le t \le k \le T$",
    "stationary": "The model does not depend on the step",
    "bounded-weights": "The ratio $w_t$ is bounded over all $t$",
    "weights": r"The weight $\hat w_t$ is defined wherever there is a reward, up to the last horizon",
}
_MAXIMA = {
    "theorem-4-upper": r"$M^2$ is the largest value of $\sum \pi(a \mid s)^2 / \mu(a \mid s)$, summed over the actions "
    r"that $\mu$ takes,",
    "pdis-upper": r"$U$ is the largest ratio $\rho_t$ that can occur",
}
_SQUARES = {"pdis-upper": ("r", "r_t"), "corollary-5": ("ε", r"(\hat w_t - w_t)")}
_SQUARES |= dict.fromkeys(("theorem-6", "theorem-6-repaired"), ("w", "w_t"))


def hypothesis_label(question: checker.Question, hypothesis: str) -> str:
    return f"(H{question.hypotheses.index(hypothesis) + 1})"


def hypothesis_text(question: checker.Question, hypothesis: str) -> str:
    later = r". A start at step $j$ has that as its first step, and $k \le T + 1 - j$"
    later *= hypothesis == "weight-covariances" and question.varies
    return f"{hypothesis_label(question, hypothesis)} {_HYPOTHESES[hypothesis]}{later}."


def constant_definitions(question: checker.Question, last: int) -> str:
    """The definition of the constant in a named bound. ``last`` is the horizon of a counterexample, or else 0."""
    if question.bound in _MAXIMA:
        by_step = f" by step ${last or question.horizons[-1]}$" * question.varies
        return rf"{_MAXIMA[question.bound]} in a state that is not terminal and that $\mu$ can reach{by_step}."
    return (
        r"$\varepsilon_T$ is the largest of $\mathrm{E}[(\hat w_t - w_t)^2]$ over $t \le T$, where the difference "
        r"counts as $0$ if there is no $\hat w_t$."
    ) * (question.bound == "corollary-5")


def hypothesis_blocks(subject: ProofSubject, model: checker.Model, hypothesis: str, horizon: int) -> Iterator[str]:
    """With numbers it says whether the hypothesis holds. With formulas it gives the signs that say where it does."""
    question, notation, last = subject.question, subject.notation, subject.question.reach(model.last)
    on_covariances, verdict = hypothesis.endswith("covariances"), ""
    if all(isinstance(value, Fraction) for value in model.values.values()):
        verdict = " holds" if model.meets(hypothesis, horizon if on_covariances else last) else " fails"
    opening = rf"\emph{{{hypothesis_label(question, hypothesis)}{verdict}{f' at $T = {horizon}$' * on_covariances}:}}"
    signed: list[tuple[str, checker.Number]] = []
    if hypothesis == "coverage":
        rows = [(model.row("target", t, s), model.row("behavior", t, s)) for t, s in model.reached("target", last)]
        pairs = ((pi[action], mu.get(action, checker.ZERO)) for pi, mu in rows for action in pi)
        chances = [mu for pi, mu in pairs if not (is_identically_zero(pi) or (mu == 0 and pi == 0))]
        listed = _values(subject, chances, "or")
        yield rf"{opening} under $\mu$, each action that $\pi$ can take has the probability {listed}."
        signed = [(r"\mu(a \mid s)", one) for one in chances]
    elif hypothesis.endswith("rewards"):
        rewards = [step.reward for row in model.taken(last) for step in row]
        yield rf"{opening} the rewards that $\mu$ can earn are {_values(subject, rewards)}."
        signed = [("1 - r^2", 1 - r * r) if hypothesis == "bounded-rewards" else ("r", r) for r in rewards]
    elif on_covariances:
        yield from _covariance_blocks(subject, model, hypothesis, horizon, opening)
    elif hypothesis == "weights":
        yield rf"{opening} each pair that $\mu$ can reach by step ${model.last}$ has a weight, or else earns nothing."
    elif hypothesis == "stationary" or question.varies:
        yield f"{opening} {'an' if question.varies else 'no'} entry of the transitions or the policies depends on $t$."
    else:
        late = model.law("behavior", len(model.states) + 1)
        shares = prose_list(
            f"{latex_words(state)} (${notation.short(model.long_run('behavior')[state])}$)" for state in late
        )
        yield (
            rf"{opening} at step ${len(model.states) + 1}$, $\mu$ can be only in {shares}, with the positive "
            "long-run frequencies in parentheses. So it reaches no transient state on a cycle, and $w_t$ is bounded."
        )
    lines = (subject.signed(*pair) for pair in signed if isinstance(pair[1], checker.Formula))
    yield from (display(f"{line}.", is_math=False) for line in dict.fromkeys(lines))


def bound_blocks(subject: ProofSubject, model: checker.Model, horizons: Sequence[int]) -> Iterator[str]:
    """The quantities in a named bound. A maximum comes with all that it is the largest of."""
    bound, horizon = subject.question.bound, horizons[-1]
    rows = model.taken(None) if bound in _MAXIMA else []
    if bound == "theorem-4-upper":
        sums = [checker.total(step.chance * step.ratio**2 for step in row) for row in rows]
        yield from _largest(subject, "M^2", model.term(1, "M_squared"), sums)
    if bound == "pdis-upper":
        yield from _largest(subject, "U", model.term(1, "U"), [step.ratio for row in rows for step in row])
    if bound in _SQUARES:
        key, symbol = _SQUARES[bound]
        terms = [model.term(t, f"E({key}{key})") for t in range(1, horizon + 1)]
        steps = "At $t = 1$" if horizon == 1 else f"From $t = 1$ to ${horizon}$"
        yield rf"{steps}, $\mathrm{{E}}[{symbol}^2]$ is {', '.join(f'${subject.notation.short(x)}$' for x in terms)}."
        # Of numbers the reader sees the largest so far, while formulas need the signs of their differences.
        is_plain = all(isinstance(one, Fraction) for one in terms)
        for one in horizons[-1 if is_plain else 0 :] if bound == "corollary-5" else ():
            yield from _largest(subject, rf"\varepsilon_{{{one}}}", max(terms[:one]), terms[:one])


def _values(subject: ProofSubject, values: Iterable[checker.Number], joint: str = "and") -> str:
    return prose_list((f"${subject.notation.short(one)}$" for one in values), joint)


def _largest(
    subject: ProofSubject, symbol: str, largest: checker.Number, values: list[checker.Number]
) -> Iterator[str]:
    yield f"${subject.notation.equation(symbol, largest)}$ is the largest of {_values(subject, values)}."
    gaps = {subject.notation.number(one): largest - one for one in values}
    for text, gap in gaps.items():
        if isinstance(gap, checker.Formula):
            yield display(subject.signed(f"{symbol} - {parenthesized(text)}", gap) + ".", is_math=False)


def _covariance_blocks(
    subject: ProofSubject, model: checker.Model, hypothesis: str, horizon: int, opening: str
) -> Iterator[str]:
    """Each covariance is a sum over the steps, as in the recursion for the moments."""
    found = [row for row in model.covariances(hypothesis, horizon) if row[1] not in model.terminal]
    if hypothesis == "weight-covariances":
        columns, later = ["start", "$t$", "$k$"], subject.question.varies
        meaning = r"$\mathrm{Cov}(\rho_{1:k}, r_t \rho_{1:k})$, with the steps counted from the start"
        rows = [([latex_words(s) + f" at step ${first}$" * later, str(t), str(k)], c) for first, s, t, k, c, _ in found]
    else:
        columns = ["$t$", "$k$", r"$\mathrm{Cov}(\rho_{1:t} r_t, \rho_{1:k} r_k)$", r"$\mathrm{Cov}(w_t r_t, w_k r_k)$"]
        meaning, short = "the first covariance less the second", subject.notation.short
        rows = [([str(t), str(k), f"${short(a)}$", f"${short(b)}$"], a - b) for _, _, t, k, a, b in found]
    yield f"{opening} it asks that $C$ be never negative, where $C$ is {meaning}."
    if all(isinstance(value, Fraction) for _, value in rows):
        yield table([*columns, "$C$"], ([*place, f"${subject.notation.short(value)}$"] for place, value in rows))
        return
    for place, value in rows:
        where = ", ".join(
            f"{title} {'$=$ ' * title.startswith('$')}{x}" for title, x in zip(columns, place, strict=True)
        )
        yield display(f"With {where}: {subject.signed('C', value)}.", is_math=False)
