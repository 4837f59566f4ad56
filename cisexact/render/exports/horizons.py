"""The steps of a written proof that cover every horizon: a dominant root, or a peeling."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from cisexact import checker
from cisexact.render.exports import notation as tex
from cisexact.render.exports.moments import Subject
from cisexact.render.exports.notation import RELATIONS, display, listing, table


def recurrence_blocks(subject: Subject, model: checker.Model, hint: checker.Json) -> Iterator[str]:
    """Why one relation has one sign along one progression of horizons."""
    left, relation, right = model.comparisons(None)[hint["relation"]]
    order = (checker.Order(1) + left + right).size
    f = subject.difference(hint["relation"])
    horizon = f"{hint['first']} + {hint['step'] if hint['step'] > 1 else ''}k"
    orders = listing(
        "${}$ and ${}$ for ${}$".format(
            *(checker.order_of(model, x, one).size for x in ("mean", "var")), tex.estimator(one)
        )
        for one in dict.fromkeys([*subject.estimators, "ON"])
    )
    yield (
        rf"Put $g(k) = {f}({horizon})$ for $k \ge 0$. A fixed matrix takes the means that the recursion follows from "
        "each step to the next, so a moment obeys a linear recurrence whose order is at most their number. For the "
        f"mean and the variance, this bounds the orders by {orders}. At worst, orders add in a sum and multiply in a "
        f"product, and $g$ has order at most ${order}$."
    )
    if "closed_form" in hint:
        yield from _dominance_blocks(subject, hint, order)
    else:
        yield from _peeling_blocks(subject, model, hint, relation, order)


def _peeling_blocks(
    subject: Subject, model: checker.Model, hint: checker.Json, relation: str, order: int
) -> Iterator[str]:
    def number(text: str) -> str:
        return subject.notation.number(checker.read(text, model.values))

    def cell(value: checker.Surd) -> str:
        x, y = subject.notation.number(value.x), subject.notation.number(value.y)
        return f"${x}$" if y == "0" else rf"${x} + {tex.parenthesized(y)} \sqrt{{\Delta}}$"

    side, g = (-1, "-g") if "<" in relation else (1, "g")
    factors, firsts, _ = checker.peeling(model, hint, side, 0)
    if not factors or relation == "==":
        yield f"Its first ${order}$ terms are $0$, so all are."
        return
    yield (
        rf"Let $E$ shift $k$ by one, and put $h_0 = {g}$ and $h_j = (E - \lambda_j)\, h_{{j-1}}$, with these "
        rf"$\lambda_j$. The first ${order}$ terms of $h_{{{len(factors)}}}$ are $0$, so all are."
        + (rf" Here $\Delta = {number(hint['radicand'])}$." if hint["radicand"] != "0" else "")
    )
    rows = ([str(j), cell(x), cell(y)] for j, (x, y) in enumerate(zip(factors, firsts, strict=True), 1))
    yield table(["$j$", r"$\lambda_j$", "$h_{j-1}(0)$"], rows)
    sentences = [
        r"Where this step is used, no entry of the table is negative. Then $h_{j-1}(k + 1) = \lambda_j h_{j-1}(k) + "
        r"h_j(k)$ shows, by induction from the last $j$ down, that no $h_j$ is ever negative."
    ]
    if relation in ("<", ">"):
        sentences.append(
            r"Moreover $h_{j-1}$ is always positive if $h_{j-1}(0) > 0$ and either $\lambda_j > 0$ or $h_j$ is always "
            "positive, which shows that $h_0$ is."
        )
    yield " ".join([*sentences, rf"So $g(k) {RELATIONS[relation]} 0$ for all $k$."])


def _dominance_blocks(subject: Subject, hint: checker.Json, order: int) -> Iterator[str]:
    form, start = hint["closed_form"], hint["start"]
    if not (parts := checker.closed_form(form)):
        yield f"Its first ${order}$ terms are $0$, so all are."
        return
    terms, definitions = [], []
    for i, (polynomial, coefficients) in enumerate(parts, 1):
        if len(polynomial) == 2:
            root = -polynomial[0]
            scale = _polynomial(subject, [C[0] for C in coefficients], "k")
            base = tex.parenthesized(subject.notation.number(root))
            terms.append(tex.parenthesized(scale) + (rf"\allowbreak {base}^k" if root != 1 else ""))
            continue
        sum_of = " + ".join(f"C_{{{i},{j}}}(z){_power('k', j)}" for j in range(len(coefficients)))
        terms.append(rf"\sum_{{S_{{{i}}}(z) = 0}} \bigl({sum_of}\bigr) z^k")
        definitions.append(f"S_{{{i}}}(z) = {_polynomial(subject, polynomial, 'z')}")
        definitions += [f"C_{{{i},{j}}}(z) = {_polynomial(subject, C, 'z')}" for j, C in enumerate(coefficients)]
    own_order = sum((len(polynomial) - 1) * len(coefficients) for polynomial, coefficients in parts)
    yield (
        f"The following has order ${own_order}$ and agrees with $g$ on the first "
        f"${order + own_order}$ terms, so on all:"
    )
    yield from map(display, [f"g(k) = {' + '.join(terms)}", *definitions])
    if definitions:
        yield (
            r"A disc of radius $\deg S \cdot |S(z) / S'(z)|$ about $z$ holds a root of $S$. These "
            r"discs are at least so "
            "large, and those of one polynomial are disjoint. So each holds one root, which is real if the centre is."
        )
        yield table(["polynomial", "real part", "imaginary part", "radius"], _discs(form))
    lead, rate, degree, others = checker.dominance(form, start)
    rest = sum((size * Fraction(start) ** (j - degree) * r**start for j, size, r in others), Fraction(0))
    powers = rf"{_power('k', degree)} \lambda^k"
    yield (
        rf"Let $\lambda \approx {tex.decimal(rate)}$ be the largest positive root. The coefficient of ${powers}$ is "
        rf"{'positive' if lead > 0 else 'negative'}, and its size is at least about "
        rf"${tex.decimal(abs(lead))}$. Divided by "
        rf"${powers}$, the terms that may have the other sign have bounds that sum to about "
        rf"${tex.decimal(rest)}$ at $k = "
        rf"{start}$, which is less, "
        rf"and none of those bounds grows after that. So $g(k) {'>' if lead > 0 else '<'} 0$ for all $k \ge {start}$."
    )


def _discs(form: checker.Json) -> Iterator[list[str]]:
    for i, one in enumerate(form, 1):
        for disc in one["discs"] if len(one["polynomial"]) > 2 else ():
            yield [f"$S_{{{i}}}$", *(f"${tex.terminating(checker.read(text))}$" for text in disc[:3])]


def _polynomial(subject: Subject, coefficients: Sequence[Fraction], variable: str) -> str:
    text = "".join(
        f" {'-' if c < 0 else '+'} "
        f"{'' if abs(c) == 1 and power else subject.notation.number(abs(c))}{_power(variable, power)}"
        for power, c in reversed(list(enumerate(coefficients)))
        if c
    )
    return text.removeprefix(" + ").strip() or "0"


def _power(variable: str, power: int) -> str:
    return "" if power == 0 else rf"\, {variable}" if power == 1 else rf"\, {variable}^{{{power}}}"


def spans(horizons: Sequence[int]) -> str:
    """Such as "$1, ..., 5$ and $8$"."""
    runs: list[list[int]] = []
    for horizon in horizons:
        runs += [] if runs and runs[-1][-1] + 1 == horizon else [[]]
        runs[-1].append(horizon)
    return listing(
        f"${', '.join(map(str, run))}$" if len(run) < 4 else rf"${run[0]}, \dots, {run[-1]}$" for run in runs
    )
