"""A written proof covers every horizon by a bound on a recurrence's order, and then a dominant root or a peeling."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import count
from math import ceil, floor

from cisexact import checker
from cisexact.algebra.numbers.exact import to_exact
from cisexact.algebra.printing.breaking import breakable
from cisexact.algebra.printing.formatting import latex
from cisexact.render.exports.latex.notation import (
    RELATIONS,
    Notation,
    decimal,
    display,
    math,
    parenthesized,
    prose_list,
    table,
)
from cisexact.render.exports.latex.subject import ProofSubject

ORDERS = (
    r"Say that a sequence has \emph{order at most $N$} if its terms are $u A^k y$ for an $N \times N$ matrix $A$. If "
    r"its first $N$ terms are $0$, all are. A constant or a power $c^k$ has order at most $1$, and $k$ itself at most "
    r"$2$. Orders add in a sum and multiply in a product, a $j$-th power has at most $\binom{N + j - 1}{j}$, and the "
    r"bound $N$ holds for every evenly spaced subsequence and every combination of shifts.",
    "The first claim is the Cayley-Hamilton theorem. For the others, take direct sums, Kronecker products, symmetric "
    "powers and powers of the matrices.",
)
PEELING = (
    r"Let $h_j(k) = h_{j-1}(k + 1) - \lambda_j h_{j-1}(k)$ for $j = 1, \dots, J$, and let $h_J$ be $0$ for all $k$. If "
    r"no $\lambda_j$ and no $h_{j-1}(0)$ is negative, then $h_0(k) \ge 0$ for all $k \ge 0$. If also $\lambda_j > 0$ "
    r"for some $j$, and $h_0(0), \dots, h_{j-1}(0) > 0$, then $h_0(k) > 0$.",
    r"Use $h_{j-1}(k + 1) = \lambda_j h_{j-1}(k) + h_j(k)$, by induction on $k$, from $j = J$ down to $1$.",
)
DISCS = (
    r"Let $S$ be a real polynomial of degree $d$, and take $d$ disjoint discs, each with a radius of at least "
    r"$d\, |S(y) / S'(y)|$ about its centre $y$. Then each holds one root of $S$, which is real if $y$ is.",
    r"Since $S'(y) / S(y) = \sum 1 / (y - z)$ over the roots $z$, some root lies within that distance of $y$. A disc "
    "with a real centre holds the conjugate of its root too.",
)
DOMINANCE = (
    r"Let $g(k) = c\, k^d \lambda^k + R(k)$ with $\lambda > 0$. Let each term of $R$ that may have the other sign than "
    r"$c$ have a size of at most $b\, k^j (\theta \lambda)^k$, where $\theta\, (1 + 1/K)^{\max(j - d, 0)} \le 1$. If "
    r"the sum of $b\, K^{j-d} \theta^K$ over these terms is less than $|c|$, then $g(k)$ has the sign of $c$ for all "
    r"$k \ge K$.",
    r"Divide by $k^d \lambda^k$. By the condition on $\theta$, no bound $b\, k^{j-d} \theta^k$ grows from $k = K$ on.",
)


def order_blocks(subject: ProofSubject, model: checker.Model) -> Iterator[str]:
    """Why each difference obeys a linear recurrence, and the count behind `checker.order_of`."""
    notation, estimators = subject.notation, subject.estimators
    yield (
        rf"The orders of the moments, in the sense of {notation.lemma(ORDERS)}, follow from a count. For an estimator "
        r"with $m$ registers on $c$ reachable states, one fixed matrix takes the $c\, m$ means of the registers from "
        r"each step to the next, and another the $c\, m (m + 1) / 2$ means of their products. If a step only adds to "
        "$X$, its mean and its mean square are needed only as sums over the states, which saves $c - 1$ in each count."
    )
    if any(map(model.reads_w, estimators)):
        yield _marginals(model)
    if any(map(model.reads_true_q, estimators)):
        yield (
            "The true $Q$ depends on the number of steps that are left, so with it we count backwards. The constant "
            "$1$, the value $V$ of each state, and what is still to be earned from each state by a unit "
            rf"of each register but $X$, obey one fixed recursion of $N = {1 + len(model.states)} + c\, (m - 1)$ "
            r"terms. The variance needs their products, and the $c\, m (m - 1) / 2$ means of the products of those "
            "earnings."
        )

    def row(one: str) -> list[str]:
        sizes = checker.phases(model, model.reads_w(one), model.policy(one)), len(model.registers(one))
        orders = (checker.order_of(model, function, one).size for function in ("mean", "var"))
        return [f"${notation.estimator(one)}$", *map(str, (*sizes, *orders))]

    if estimators:
        yield table(["estimator", "$c$", "$m$", "order of the mean", "order of the variance"], map(row, estimators))
    if subject.question.bound in ("pdis-upper", "theorem-6", "theorem-6-repaired"):
        yield r"The sum in the bound has order at most $c + 2$: the law of the state, the sum and a power of $\gamma$."
    for index in range(len(subject.comparisons)):
        yield f"So ${subject.difference(index)}$ has order at most ${_order(model, index)[1]}$."


def tail_blocks(subject: ProofSubject, model: checker.Model, hint: checker.Json) -> Iterator[str]:
    """Why one comparison holds along one progression of horizons."""
    relation, order = _order(model, hint["relation"])
    f, step = subject.difference(hint["relation"]), hint["step"]
    horizon = f"{hint['first']} + {step if step > 1 else ''}k"
    opening = rf"Put $g(k) = {f}({horizon})$ for $k \ge 0$."
    if relation == "==" or not hint.get("closed_form", hint.get("factors")):
        yield f"{opening} The recursion gives $0$ for its first ${order}$ terms, so all are $0$."
    elif "closed_form" in hint:
        yield from _closed_form_blocks(subject.notation, hint["closed_form"], order, opening)
        yield from _dominance_blocks(subject.notation, hint["closed_form"], hint["start"])
    else:
        yield from _peeling_blocks(subject, model, hint, opening)
    later = (checker.threshold(hint) + k * step for k in range(3))
    yield rf"So ${f}(T) {RELATIONS[relation]} 0$ at $T = {', '.join(map(str, later))}, \dots$"


def early_horizons(question: checker.Question, hints: Sequence[checker.Json]) -> range:
    """From the first horizon to the last that some hint leaves."""
    return range(question.horizons[0], max(checker.threshold(hint) - hint["step"] + 1 for hint in hints))


def _order(model: checker.Model, index: int) -> tuple[str, int]:
    """The relation of a comparison, and the order of its difference."""
    left, relation, right = model.comparisons(None)[index]
    return relation, (checker.Order(1) + left + right).size


def _marginals(model: checker.Model) -> str:
    checker.phases(model, True)  # It refuses laws that neither agree nor repeat.
    steps = range(1, 4 * len(model.states) + 2)
    laws = [tuple(frozenset(model.law(policy, t).items()) for policy in ("target", "behavior")) for t in steps]
    if all(pi == mu for pi, mu in laws):
        return (
            rf"Each difference $d_t^\pi(s) - d_t^\mu(s)$ has order at most ${2 * len(model.states)}$ and is $0$ for "
            r"that many steps. So it is always $0$, and $w_t = \rho_t$."
        )
    again = next(t for t, pair in enumerate(laws) if pair in laws[:t])
    return (
        rf"The laws $d_t^\pi$ and $d_t^\mu$ at $t = {again + 1}$ are those at $t = {laws.index(laws[again]) + 1}$, so "
        rf"$w_t$ repeats. An estimator that reads it counts as states the pairs of a step $t \le {again}$ and a state."
    )


def _peeling_blocks(subject: ProofSubject, model: checker.Model, hint: checker.Json, opening: str) -> Iterator[str]:
    relation, order = _order(model, hint["relation"])
    roots, firsts, _ = checker.peeling(model, hint, -1 if "<" in relation else 1, 0)
    yield (
        rf"{opening} Apply {subject.notation.lemma(PEELING)} to $h_0 = {'-' * ('<' in relation)}g$ with these "
        rf"$\lambda_j$. The recursion gives $0$ for the first ${order}$ terms of $h_{{{len(roots)}}}$, so all are $0$."
    )
    if any(one.y != 0 for one in (*roots, *firsts)):
        yield display(subject.signed(r"\Delta", roots[0].radicand, is_exact=True) + ".", is_math=False)
        yield (
            r"A number $A + B \sqrt{\Delta}$ has the sign of $A$ where $A^2 - B^2 \Delta > 0$, and that of $B$ where "
            r"$A^2 - B^2 \Delta < 0$. Where they are equal it is $2A$ if $A B \ge 0$, and otherwise $0$."
        )
    labels: dict[tuple[str, ...], list[str]] = {}
    for j, root in enumerate(roots, 1):
        labels.setdefault(tuple(map(subject.notation.number, root)), []).append(rf"\lambda_{{{j}}}")
    named = {" = ".join(labels[tuple(map(subject.notation.number, root))]): root for root in roots}
    for label, value in (named | {f"h_{{{j}}}(0)": first for j, first in enumerate(firsts)}).items():
        signed = partial(subject.signed, is_exact=label in named)  # A rounded root would annihilate nothing.
        text = signed(label, value.x)
        if value.y != 0:
            parts = ("A", value.x), ("B", value.y), (r"A^2 - B^2 \Delta", value.x**2 - value.y**2 * value.radicand)
            text = math(rf"{label} = A + B \sqrt{{\Delta}}") + f", with {'; '.join(signed(*x) for x in parts)}"
        yield display(f"{text}.", is_math=False)
    yield r"None of the $\lambda_j$ and the $h_j(0)$ is negative."
    if relation in ("<", ">"):
        j = next(j for j, root in enumerate(roots, 1) if root.signed() > 0)
        positive = prose_list([rf"$\lambda_{{{j}}}$", *(f"$h_{{{i}}}(0)$" for i in range(j))])
        yield f"The sign is strict, since {positive} are positive."


def _closed_form_blocks(notation: Notation, form: checker.Json, order: int, opening: str) -> Iterator[str]:
    parts, terms, definitions, discs = checker.closed_form(form), [], list[str](), list[list[str]]()
    for (polynomial, coefficients), given in zip(parts, form, strict=True):
        if len(polynomial) == 2:
            scale, base = _polynomial([C[0] for C in coefficients], "k"), notation.number(-polynomial[0])
            terms.append(parenthesized(scale) + rf"\allowbreak {parenthesized(base)}^k" * (base != "1"))
            continue
        i = 1 + sum(line.startswith("S") for line in definitions)
        sum_of = " + ".join(f"C_{{{i},{j}}}(z){_power('k', j)}" for j in range(len(coefficients)))
        terms.append(rf"\sum_{{S_{{{i}}}(z) = 0}} \bigl({sum_of}\bigr) z^k")
        definitions.append(f"S_{{{i}}}(z) = {_polynomial(polynomial, 'z')}")
        definitions += [f"C_{{{i},{j}}}(z) = {_polynomial(C, 'z')}" for j, C in enumerate(coefficients)]
        discs += ([f"$S_{{{i}}}$", *(f"${_written(checker.read(x))}$" for x in disc[:3])] for disc in given["discs"])
    own = sum((len(polynomial) - 1) * len(coefficients) for polynomial, coefficients in parts)
    yield (
        f"{opening} The right side below has order at most ${own}$, and it agrees with the recursion on the first "
        f"${order} + {own}$ terms. So for all $k$"
    )
    yield from map(display, [f"g(k) = {' + '.join(terms)}", *definitions])
    if discs:
        yield f"By {notation.lemma(DISCS)}, each of these discs holds one root of its polynomial."
        yield table(["polynomial", "real part", "imaginary part", "radius"], discs)


def _dominance_blocks(notation: Notation, form: checker.Json, start: int) -> Iterator[str]:
    """The bounds are rounded outward, to the fewest digits with which they still prove it."""
    lead, root, degree, found = checker.dominance(form, start)
    for digits in (2**k for k in count(2)):
        least = _rounded(abs(lead), digits, up=False)
        terms = [(j, _rounded(size, digits), _rounded(rate, digits)) for j, size, rate in found if size]
        shares = [_rounded(b * Fraction(start) ** (j - degree) * rate**start, digits) for j, b, rate in terms]
        rest = _rounded(sum(shares, Fraction()), 2 * digits)
        if rest < least and all(x * Fraction(start + 1, start) ** max(j - degree, 0) <= 1 for j, _, x in terms):
            break
    is_rational = len(form[0]["polynomial"]) == 2
    value = f"= {notation.number(root)}" if is_rational else rf"\approx {decimal(root)}"
    coefficient = rf"c \ge {_written(least)}" if lead > 0 else rf"c \le -{_written(least)}"
    yield (
        rf"The largest root is $\lambda {value}$, and ${_power('k', degree)} \lambda^k$ has a coefficient "
        rf"${coefficient}$. Apply {notation.lemma(DOMINANCE)} with $d = {degree}$ and $K = {start}$. "
        + (
            "The terms that may have the other sign have these bounds, rounded up."
            if terms
            else "No term has the other sign."
        )
    )
    if terms:
        roots = [_root(one, disc) for one in form for disc in one["discs"] for _ in one["coefficients"]]
        roots = [text for text, (_, size, _) in zip(roots[1:], found, strict=True) if size]
        rows = (
            [text, str(j), *(f"${_written(x)}$" for x in (b, rate, y))]
            for text, (j, b, rate), y in zip(roots, terms, shares, strict=True)
        )
        yield table(["root", "$j$", "$b$", r"$\theta$", r"$b\, K^{j-d} \theta^K$"], rows)
        yield rf"The last column sums to at most ${_written(rest)} < |c|$."


def _root(part: checker.Json, disc: Sequence[str]) -> str:
    """Enough of a root to tell which term of the closed form is meant."""
    x, y = map(checker.read, disc[:2])
    if len(part["polynomial"]) == 2 and x.denominator < 1_000:
        return f"${breakable(latex(to_exact(x)))}$"
    return rf"$\approx {decimal(x)}" + rf" {'+' if y > 0 else '-'} {decimal(abs(y))}\, i" * bool(y) + "$"


def _rounded(value: Fraction, digits: int, *, up: bool = True) -> Fraction:
    """To about so many significant digits. A fraction that is no longer than that stays as it is."""
    if value.denominator < 10 ** (digits // 2):
        return value
    scale = Fraction(10) ** (
        digits - (value.numerator.bit_length() - value.denominator.bit_length()) * 30103 // 10**5 - 1
    )
    return (ceil if up else floor)(value * scale) / scale


def _written(value: Fraction) -> str:
    """Exactly: as a decimal if it is one."""
    places = value.denominator.bit_length()
    if 10**places % value.denominator:
        return breakable(latex(to_exact(value)))
    return breakable(decimal(value, places + value.numerator.bit_length() + 1))


def _polynomial(coefficients: Sequence[Fraction], variable: str) -> str:
    text = "".join(
        f" {'-' if c < 0 else '+'} {'' if abs(c) == 1 and power else latex(to_exact(abs(c)))}{_power(variable, power)}"
        for power, c in reversed(list(enumerate(coefficients)))
        if c
    )
    return breakable(text.removeprefix(" + ").strip() or "0")  # As a whole, so that (a/b) k keeps its parentheses.


def _power(variable: str, power: int) -> str:
    return "" if power == 0 else rf"\, {variable}" if power == 1 else rf"\, {variable}^{{{power}}}"
