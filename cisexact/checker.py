"""An independent checker for the certificates of cisexact. Run it as ``python FILE [CERTIFICATE.json]``.

A certificate holds a Markov decision process with a target policy π and a behavior policy μ, a statement about
estimators of the target's value, and a verdict. The exit status is 0 if the verdict is right, 1 if the certificate is
wrong, and 3 if its argument is past this file.

What you trust is this file, Python's fractions and, for parameters, SymPy's polynomials. The file shares no code with
the program that wrote the certificate, uses no floating point, and runs no text. It takes only the question from the
certificate. A hint there is tested before it is used, and the recorded values are not read at all.

The argument goes like this. At given parameters and one horizon, each moment follows from the estimator's definition,
by pushing a law forward through the steps. For all horizons, the difference of two sides obeys a linear recurrence
whose order we bound by counting, so finitely many terms confirm a closed form or a peeling. With free parameters the
same code runs on formulas, which note each comparison, and its outcome holds wherever those come out the same.

You need read only the parts that your certificate uses. The output names the others. Start at `check_parts`.

====  ==============================================  ====================================================
Part  What it does                                    Read it for
====  ==============================================  ====================================================
1     Evaluates expressions                           Every certificate
2     Follows the model                               Every certificate
3     Derives moments from linear registers           Every certificate: IS, PDIS, SIS, ON, DR and kin
4     Sums over paths                                 WIS, WPDIS, WDR, TIS, RCIS, and a user's estimator
5     Evaluates the named bounds and hypotheses       A theorem that is named by its ID
6     Covers every horizon                            "all" horizons
7     Covers every value of the parameters            A region, or a proof over parameters
8     Compares the outcomes with the certificate      Every certificate
====  ==============================================  ====================================================
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache, partial, partialmethod
from importlib.util import find_spec
from itertools import combinations, combinations_with_replacement, pairwise, product
from math import comb, factorial, prod
from operator import add, eq, ge, gt, le, lt, ne
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

if TYPE_CHECKING:
    from sympy import Poly

Number: TypeAlias = "Fraction | Formula"
Json: TypeAlias = Any
Key = TypeVar("Key", bound=Hashable)
ZERO, ONE = Fraction(0), Fraction(1)
MAX_HORIZON, MAX_OUTCOMES, MAX_BITS = 2_000, 100_000, 10**6
TOO_LONG = f"it follows at most {MAX_HORIZON:,} steps"


class Rejected(Exception):
    """The certificate is wrong."""


class Beyond(Exception):
    """The checker cannot tell whether the certificate is right."""


class Unsolved(Beyond):
    """The verdict is right if a solver finds the certificate's SMT-LIB unsatisfiable."""


class Excluded(Exception):
    """Nothing is claimed at these parameters: there is no model, or an assumption or a hypothesis fails."""


class Undefined(Exception):
    """An expression divides by zero."""


def need(condition: object, problem: str, kind: type[Exception] = Rejected) -> None:
    if not condition:
        raise kind(problem)


def total(values: Iterable[Number]) -> Number:
    return sum(values, ZERO)


def whole(value: Json) -> int:
    need(type(value) is int and value >= 1, f"{value!a:.40} is not a whole number of at least 1")
    return int(value)


# Part 1. Expressions, which have numbers, names, + - * / ^ and parentheses. A call such as Var(IS) is one name.

RELATIONS = {"<": lt, "<=": le, "==": eq, "!=": ne, ">=": ge, ">": gt}
BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
SPELLINGS = str.maketrans(dict(zip("−–×·⋅∗÷≤≥≠", [*"--****/", "<=", ">=", "!="], strict=True)))
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
WORD = r"[^\s!-/:-@\[-^`{-~]+"  # Up to a space or a sign. \w would cut the accent off p̂.


def tokens(text: Json) -> list[str]:
    need(type(text) in (str, int), f"{text!a:.40} is not an exact expression")
    return re.findall(rf"{NUMBER}|{WORD}|[<>=!]=|\S", str(text).translate(SPELLINGS).replace("**", "^"))


def evaluate(rest: list[str], name: Callable[[str], Any], binding: int = 1) -> Any:
    """Pops an expression off reversed tokens, up to a sign that binds less tightly than ``binding``."""
    if (word := rest.pop()) in ("+", "-"):
        value = evaluate(rest, name, BINDING["^"]) * (1 if word == "+" else -1)
    elif word == "(":
        value = evaluate(rest, name)
        need(rest.pop() == ")", "a parenthesis is not closed")
    elif re.fullmatch(NUMBER, word):
        need(abs(Decimal(word).adjusted()) <= MAX_BITS, "a power is too large", Beyond)
        value = Fraction(Decimal(word))
    else:  # A name. If a parenthesis follows, it takes in the tokens up to the one that closes it.
        while rest[-1] == "(" or word.count("(") > word.count(")"):
            word += rest.pop() if word[-1] == "(" or rest[-1] in "()" else f" {rest.pop()}"
        value = name(word)
    while BINDING.get(rest[-1], 0) >= binding:
        sign = rest.pop()
        other = evaluate(rest, name, min(BINDING[sign] + 1, BINDING["^"]))
        other = other * -1 if sign == "-" else power(other, -ONE) if sign == "/" else other
        value = power(value, other) if sign == "^" else value + other if sign in "+-" else value * other
    return value


def read(text: Json, name: Mapping[str, Any] | Callable[[str], Any] | None = None) -> Any:
    value = evaluate(rest := ["", *tokens(text)[::-1]], name if callable(name) else (name or {}).__getitem__)
    need(rest == [""], f"{text!a:.40} cannot be read", Beyond)
    return value


def read_comparisons(text: str, name: Callable[[str], Any]) -> list[tuple[Any, str, Any]]:
    """The sides and relations of a statement such as ``a < b <= c and d == e``."""
    rest, found = ["", *tokens(text)[::-1], "and"], []
    while joint := rest.pop():
        left = evaluate(rest, name)
        need(joint == "and" and rest[-1] in RELATIONS, "a statement cannot be read", Beyond)
        while rest[-1] in RELATIONS:
            relation, right = rest.pop(), evaluate(rest, name)
            found.append((left, relation, right))
            left = right
    return found


def power(base: Any, exponent: Any) -> Any:
    """Of numbers, or of the sequences in part 6. 0^0 is 1."""
    if isinstance(exponent, Order):
        need(exponent.kind == "linear" and not isinstance(base, Order) and base != 0, NOT_RECURRENT, Beyond)
        return Order(1, "geometric")
    need(isinstance(exponent, Fraction) and exponent.denominator == 1, "an exponent is not an integer", Beyond)
    bits = base.numerator.bit_length() + base.denominator.bit_length() if isinstance(base, Fraction) else 200
    need(abs(exponent) <= 2 or abs(exponent) * bits <= MAX_BITS, "a power is too large", Beyond)
    need(exponent >= 0 or base != 0, "it divides by zero", Undefined)
    return base ** int(exponent)


# Part 2. The model.

TABLES = ("target", "behavior", "weights", "q_estimate")
LINEAR = {"IS", "PDIS", "SIS", "ON", "ASIS", "DR", "DRL", "CLIP", "SOPE"}
SELF_NORMALIZED = {"WIS", "WPDIS", "WDR"}
BUILT_IN = LINEAR | SELF_NORMALIZED | {"RCIS", "TIS"}
UNIT = ("coverage", "nonnegative-rewards", "bounded-rewards")
BOUNDS = {  # The conclusion, whose other names `Model.term` defines, and the hypotheses, which `Model.meets` tests.
    "theorem-1": ("Var(PDIS) <= Var(IS)", (*UNIT[:2], "weight-covariances")),
    "theorem-2": ("Var(SIS) <= Var(PDIS)", ("coverage", "term-covariances")),
    "theorem-4-upper": ("Var(IS) <= T^2 * M_squared^T - value^2", ("coverage", "bounded-rewards")),
    "pdis-upper": ("Var(PDIS) <= T * sum(U^(2*t) * γ^(2*t - 2) * E(rr)) - value^2", ("coverage",)),
    "theorem-6": ("Var(SIS) <= T * sum(γ^(t - 1) * (E(ww) - 1))", UNIT),
    "theorem-6-repaired": ("Var(SIS) <= T * sum(γ^(2*t - 2) * (E(ww) - 1/2))", UNIT),
    "corollary-5": ("MSE(ASIS) <= 2*Var(SIS) + 2*T^2*max(E(εε))", (*UNIT, "stationary", "bounded-weights", "weights")),
}
REMEMBERED = ["row", "steps", "law", "long_run", "q", "estimator", "rule", "outcomes", "table", "quantity", "term"]
REMEMBERED += ["comparisons", "weighed", "step_key"]  # A model keeps the answers of these methods.
Law: TypeAlias = "dict[tuple[str, Key], Number]"  # A mass on each pair of a state and a key.
Rule: TypeAlias = "Mapping[str, Mapping[str, Number]]"  # Each new register, as a combination of the old ones.
Moves: TypeAlias = "Callable[[int, Step, Key], Mapping[Key, Number]]"
Episode: TypeAlias = tuple[object, ...]  # A path: a state, and then each step's action, reward and next state.
Registers: TypeAlias = tuple[str, ...]  # A product of registers.
Terms: TypeAlias = "tuple[tuple[Number, Number], ...]"  # Pairs of a weight and what it weighs.


class Step(NamedTuple):
    """A transition that a policy can make. ``chance`` is its probability from ``state``, and ``ratio`` is π/μ."""

    state: str
    action: str | None
    reward: Number
    next: str
    chance: Number
    ratio: Number


class Model:
    """The model at one value of its parameters, for steps t = 1..last. A terminal state absorbs, with reward 0."""

    def __init__(self, question: Question, values: Mapping[str, Number], last: int) -> None:
        self.question, self.source, self.values, self.last = question, question.model, dict(values), last
        self.terminal = [str(state) for state in self.source.get("terminal", [])]
        self.states = list(dict.fromkeys([*(str(row["state"]) for row in self.source["transitions"]), *self.terminal]))
        self.layers: dict[object, list[Any]] = {}  # For each recursion, its result after 0, 1, 2, ... steps.
        self.rewards: dict[object, list[object]] = defaultdict(list)  # Those met so far, for `step_key`.
        for method in REMEMBERED:
            setattr(self, method, cache(getattr(self, method)))
        need(last <= (MAX_HORIZON if question.tables_vary else MAX_OUTCOMES), TOO_LONG, Beyond)
        try:
            for text in question.assumptions:
                need(self.holds(text), f"{text} is false", Excluded)
            self.discount: Number = read(self.source.get("discount", 1), values)
            need(0 <= self.discount <= 1, "the discount is outside [0, 1]", Excluded)
            start = distribution({state: read(text, values) for state, text in self.source["start"].items()})
            self.start = {state: chance for state, chance in start.items() if chance != 0}
            for t, state in product(range(1, last + 1 if question.tables_vary else 2), self.states):
                self.steps("behavior", t, state)
                for text in (text for table in TABLES for text in self.entries(table, t, state).values()):
                    if set(question.free) & set(tokens(text)):  # Its poles are left out, even if nothing reads it.
                        read(text, self.values | {"t": Fraction(t)})
        except Undefined:
            raise Excluded("an entry of the model divides by zero") from None
        late = (state for policy in TABLES[:2] for state in self.law(policy, len(self.states)))  # Do all episodes end?
        need(last <= MAX_HORIZON or all(state in self.terminal for state in late), TOO_LONG, Beyond)

    def holds(self, text: str) -> bool:
        return all(RELATIONS[r](left, right) for left, r, right in read_comparisons(text, self.values.__getitem__))

    def is_meant(self, entry: Json) -> bool:
        """Whether a hint, or a table of a user's estimator, is meant for these parameters."""
        is_at = all(self.values[name] == read(text) for name, text in (entry["at"] or {}).items())
        return is_at and all(map(self.holds, entry.get("where", ())))

    def entries(self, table: str, t: int, state: str) -> Json:
        """One state's row of a policy or a table, as a text for each action."""
        rows = {} if state in self.terminal else self.source.get(table, {})
        if isinstance(row := rows.get(state, rows.get("*", {})), list):
            return row[t - 1] if t <= len(row) else {}
        return row

    def row(self, table: str, t: int, state: str) -> dict[str, Number]:
        return {a: read(text, self.values | {"t": Fraction(t)}) for a, text in self.entries(table, t, state).items()}

    def steps(self, policy: str, t: int, state: str) -> list[Step]:
        """The transitions of positive probability. Those of the target have the ratio 1."""
        if state in self.terminal:
            return [Step(state, None, ZERO, state, ONE, ONE)]
        if t > 1 and not self.question.varies:
            return self.steps(policy, 1, state)
        offered = [row for row in self.source["transitions"] if str(row["state"]) == state]
        found, names = [], self.values | {"t": Fraction(t)}
        pi, mu = (
            distribution({str(row["action"]): given.get(str(row["action"]), ZERO) for row in offered})
            for given in (self.row("target", t, state), self.row("behavior", t, state))
        )
        for action, taken in {"target": pi, "behavior": mu}[policy].items():
            rows = [row for row in offered if str(row["action"]) == action]
            chances = distribution({i: read(row["probability"], names) for i, row in enumerate(rows)})
            for row, chance in zip(rows, chances.values(), strict=True):
                reward = read(row["reward"], names)
                if taken != 0 and chance != 0:
                    found.append(Step(state, action, reward, str(row["next"]), taken * chance, pi[action] / taken))
        return found

    def push(self, law: Law[Key], policy: str, t: int, moves: Moves[Key]) -> Law[Key]:
        """The law after step t. ``moves(t, step, key)`` gives the keys that a key goes to, each with a factor."""
        pushed: Law[Key] = defaultdict(Fraction)
        for (state, key), mass in law.items():
            for step in self.steps(policy, t, state):
                for new, factor in moves(t, step, key).items():
                    pushed[step.next, new] += mass * (step.chance * factor)
            need(len(pushed) <= MAX_OUTCOMES, "there are too many paths to sum over", Beyond)
        return pushed

    def walk(self, label: object, policy: str, horizon: int, first: dict[Key, Number], moves: Moves[Key]) -> Law[Key]:
        """The law after ``horizon`` steps, from the start and the keys ``first``. It is kept under ``label``."""
        need(horizon <= max(MAX_HORIZON, self.last), TOO_LONG, Beyond)
        start = {(state, key): chance * x for state, chance in self.start.items() for key, x in first.items()}
        layers: list[Law[Key]] = self.layers.setdefault((label, policy), [start])
        while len(layers) <= horizon:
            layers.append(self.push(layers[-1], policy, len(layers), moves))
        return layers[horizon]

    def law(self, policy: str, t: int) -> dict[str, Number]:
        """The law of s_t. It holds just the states that can be reached."""
        return {state: x for (state, _), x in self.walk(None, policy, t - 1, {(): ONE}, lambda *_: {(): ONE}).items()}

    def reached(self, policy: str, last: int | None) -> list[tuple[int, str]]:
        """The steps and states reached by step ``last``, or ever. If the step does not matter, it is given as 1."""
        varies, size = self.question.varies, len(self.states)
        last = (last or self.last) if varies else min(last or size, size)
        return sorted({(t if varies else 1, state) for t in range(1, last + 1) for state in self.law(policy, t)})

    def w(self, t: int, step: Step) -> Number:
        """The ratio of the two policies' laws of (s_t, a_t)."""
        return self.law("target", t).get(step.state, ZERO) / self.law("behavior", t)[step.state] * step.ratio

    def long_run(self, policy: str) -> dict[str, Number]:
        """The average law x, the only one with x(I - P) = 0 and x + y(I - P) = start for some y. By elimination."""
        need(not self.question.laws_vary, "there is no long-run law", Beyond)
        states, rows, pivots = self.states, list[list[Number]](), dict[int, int]()
        for j in states:
            unit = {i: Fraction(i == j) for i in states}
            gap = [unit[i] - total(x.chance for x in self.steps(policy, 1, i) if x.next == j) for i in states]
            rows += [*gap, *[ZERO] * len(gap), ZERO], [*unit.values(), *gap, self.start.get(j, ZERO)]
        for column in range(len(rows)):
            free = (i for i, row in enumerate(rows) if i not in pivots.values() and row[column] != 0)
            if (i := next(free, None)) is not None:
                pivots[column], pivot = i, [x / rows[i][column] for x in rows[i]]
                rows = [[x - row[column] * y for x, y in zip(row, pivot, strict=True)] for row in rows]
                rows[i] = pivot
        return {state: rows[pivots[column]][-1] for column, state in enumerate(states)}

    def approximate_w(self, t: int, step: Step) -> Number | None:
        """The weight of ASIS, if it has one: from the table, or else the ratio of the long-run laws."""
        weight = self.row("weights", t, step.state).get(step.action or "")
        if "weights" not in self.source and step.action is not None and self.long_run("behavior")[step.state] != 0:
            weight = self.long_run("target")[step.state] / self.long_run("behavior")[step.state] * step.ratio
        need(weight is not None or step.reward == 0, "ASIS has no weight for a reward", Beyond)
        return weight

    def q(self, t: int, horizon: int, state: str, action: str | None) -> Number:
        """The Q of DR at step t: the model's estimate, or else the true one. It is 0 where π is."""
        steps = [step for step in self.steps("target", t, state) if step.action == action]
        if action is None or not steps:
            return ZERO
        if "q_estimate" in self.source:
            need(action in self.row("q_estimate", t, state), "an entry of Q is missing", Beyond)
            return self.row("q_estimate", t, state)[str(action)]
        later = self.to_go("ON", 1, t + 1, horizon)  # The true V.
        earned = total(step.chance * (step.reward + self.discount * later[step.next, ("W",)]) for step in steps)
        return earned / self.row("target", t, state)[str(action)]

    def v(self, t: int, horizon: int, state: str) -> Number:
        """The mean of Q under π."""
        return total(pi * self.q(t, horizon, state, action) for action, pi in self.row("target", t, state).items())

    # Part 3. Estimators that are linear in some registers, and the statement.

    def estimator(self, name: str) -> tuple[str, Number]:
        """The kind and the setting, such as the 2 of SOPE:2. One of the user's own is a "recurrence" or a "list"."""
        if name in self.question.own:
            return "recurrence" if "output" in self.question.own[name] else "list", ZERO
        kind, _, text = (part.strip() for part in name.partition(":"))
        kind, setting = kind.upper(), read(text or 0, self.values)
        need(kind in BUILT_IN and bool(text) == (kind in ("SOPE", "TIS", "CLIP")), f"{name!a} is not known", Beyond)
        need(kind != "SOPE" or (text.isdecimal() and setting <= 100), "SOPE:n needs n in 0..100", Beyond)
        return kind, setting

    def registers(self, name: str) -> dict[str, Number]:
        """The first values of a linear estimator's registers. In a built-in one, the last X is the estimate."""
        kind, setting = self.estimator(name)
        if kind == "recurrence":
            return {register: read(x, self.values) for register, x in self.table(name, None)["start"].items()}
        windows = int(str(setting)) if kind == "SOPE" else int(kind == "DRL")
        return {"W": ONE, "X": ZERO, **{f"U{j}": ONE for j in range(windows)}}

    def rule(self, name: str, t: int, horizon: int, step: Step) -> Rule:
        """The definition of each linear estimator: what step t does to its registers. ON is drawn under π."""
        kind, setting = self.estimator(name)
        gamma, rho, r = self.discount, min(step.ratio, setting) if kind == "CLIP" else step.ratio, step.reward
        v: Number = ZERO
        if kind == "recurrence":
            names = self.values | ({"w(t)": self.w(t, step)} if self.reads_w(name) else {})
            row = self.listed(name, None, [extended(t, step, ())])
            return {new: {old: read(c, names) for old, c in row[new].items()} for new in self.registers(name)}
        if kind in ("DR", "DRL"):
            r, v = r - self.q(t, horizon, step.state, step.action), self.v(t, horizon, step.state)
        if kind in ("IS", "PDIS", "ON", "CLIP", "DR"):  # W is γ^t ρ_1...ρ_t.
            return {"W": {"W": gamma * rho}, "X": {"X": rho if kind == "IS" else ONE, "W": rho * r + v}}
        w = (self.approximate_w(t, step) or ZERO) if kind == "ASIS" else self.w(t, step)
        if kind == "DRL":  # From here on W is γ^t, and Uj is γ^t w_(t-j) ρ_(t-j+1)...ρ_t.
            return {"W": {"W": gamma}, "U0": {"W": gamma * w}, "X": {"X": ONE, "W": w * r, "U0": v}}
        # SOPE:n moves each window along by one step, and the oldest weighs the reward. SIS and ASIS have n = 0.
        *recent, (oldest, weight) = [("W", w), *((old, rho) for old in self.registers(name) if old[0] == "U")]
        windows = {f"U{j}": {old: gamma * factor} for j, (old, factor) in enumerate(recent)}
        return {"W": {"W": gamma}, **windows, "X": {"X": ONE, oldest: weight * r}}

    def reads_w(self, name: str) -> bool:
        if (kind := self.estimator(name)[0]) == "recurrence":
            return self.policy(name) == "behavior" and self.table(name, None)["marginal"] is True
        return kind in ("SIS", "SOPE", "DRL")

    def reads_true_q(self, name: str) -> bool:
        return self.estimator(name)[0] in ("DR", "DRL") and "q_estimate" not in self.source

    def policy(self, name: str) -> str:
        own = self.question.own.get(name)
        return str(own["policy"]) if own else "target" if self.estimator(name)[0] == "ON" else "behavior"

    def is_joint(self, name: str) -> bool:
        """Whether the estimator reads the n episodes together. Any other is averaged over them."""
        kind = self.estimator(name)[0]
        return self.question.own[name]["joint"] is True if kind == "list" else kind in SELF_NORMALIZED

    def moves(self, name: str, horizon: int, t: int, step: Step, key: Registers) -> dict[Registers, Number]:
        return products(self.rule(name, t, horizon, step), key)

    def to_go(self, name: str, k: int, t: int, horizon: int) -> Law[Registers]:
        """For ON or DR, what each product of k registers before step t adds to the mean of the last X^k."""
        pairs = list(product(self.states, combinations_with_replacement("WX", k)))
        last = {(state, key): ONE * ("W" not in key) for state, key in pairs}
        label = name, k, horizon if self.question.varies else None  # Otherwise only the number of steps left matters.
        layers: list[Law[Registers]] = self.layers.setdefault(label, [last])
        while (j := horizon + 1 - len(layers)) >= t:
            rows = {x: self.push({x: ONE}, self.policy(name), j, partial(self.moves, name, horizon)) for x in pairs}
            layers.append({x: total(mass * layers[-1][y] for y, mass in rows[x].items()) for x in pairs})
        return layers[horizon + 1 - t]

    def raw_moment(self, name: str, k: int, horizon: int) -> Number:
        """The mean of the k-th power. A linear estimator's comes from the means of all products of k registers."""
        if (kind := self.estimator(name)[0]) not in {*LINEAR, "recurrence"}:
            return total(chance * x**k for x, chance in self.outcomes(name, horizon))
        if kind == "DR" and self.reads_true_q(name):  # Backwards, the horizons share their work.
            return total(chance * self.to_go(name, k, 1, horizon)[s, ("W",) * k] for s, chance in self.start.items())
        first = products({register: {"": x} for register, x in self.registers(name).items()}, ("",) * k)
        end = horizon if self.reads_true_q(name) else 0  # The other rules do not depend on the horizon.
        law = self.walk((name, k, end), self.policy(name), horizon, first, partial(self.moves, name, end))
        output = self.question.own[name]["output"] if name in self.question.own else "X"
        return total(mass for (_, key), mass in law.items() if key == (output,) * k)

    def quantity(self, function: str, name: str, horizon: int) -> Number:
        """The mean, var, bias or mse of the estimate from n episodes, or the limit avar of n Var."""
        try:
            if function == "avar" and self.is_joint(name):
                need(name not in self.question.own, f"{name} is defined for one n only", Beyond)
                return asymptotic_variance(self.terms(name, horizon))
            mean = self.raw_moment(name, 1, horizon)
            if function in ("mean", "bias"):
                return mean - (self.quantity("mean", "ON", horizon) if function == "bias" else ZERO)
            single = self.raw_moment(name, 2, horizon) - mean**2
        except Undefined:
            raise Beyond(f"the definition of {name} divides by zero") from None
        bias = self.quantity("bias", name, horizon) if function == "mse" else ZERO
        return single / (1 if function == "avar" or self.is_joint(name) else self.question.episodes) + bias**2

    def comparisons(self, horizon: int | None) -> list[tuple[Any, str, Any]]:
        """The sides of each relation of the conclusion. With no horizon, each is the `Order` of its sequence."""

        def name(word: str) -> Number | Order:
            if call := re.fullmatch(r"(?ai)(mean|var|bias|mse|avar)\((.+)\)", "mean(ON)" if word == "value" else word):
                asked = call[1].lower(), call[2]
                return self.quantity(*asked, horizon) if horizon else order_of(self, *asked)
            if word == "T":
                return Fraction(horizon) if horizon else Order(2, "linear")
            if self.question.bound is None:
                return self.values[word]
            if horizon or word == "M_squared":
                return self.term(horizon or 1, word)
            need(word.startswith("sum"), NOT_RECURRENT, Beyond)  # Each sum follows a law, a power of γ, and itself.
            return Order(phases(self, "w" in word) + 2)

        return read_comparisons(self.question.conclusion, name)

    # Part 4. Estimators that are summed over paths: WIS, WPDIS, WDR, TIS, RCIS, and those given as lists.

    def summaries(self, name: str, horizon: int, first: Key, update: Callable[..., Key]) -> dict[Key, Number]:
        """The law of a summary of the episode, which each step replaces by ``update(t, step, summary)``."""
        law: dict[Key, Number] = defaultdict(Fraction)
        ends = self.walk((name, horizon), self.policy(name), horizon, {first: ONE}, lambda *x: {update(*x): ONE})
        for (_, summary), chance in ends.items():
            law[summary] += chance
        return law

    def terms(self, name: str, horizon: int) -> dict[Terms, Number]:
        """The law of the terms of WPDIS or WDR, or else of the one term (ρ_1...ρ_T, G)."""

        def update(t: int, step: Step, terms: Terms) -> Terms:
            (before, earned), gamma, kind = terms[-1], self.discount ** (t - 1), self.estimator(name)[0]
            if kind == "WDR":
                q, v = self.q(t, horizon, step.state, step.action), self.v(t, horizon, step.state)
                return *terms, (before, gamma * v), (before * step.ratio, gamma * (step.reward - q))
            if kind == "WPDIS":
                return *terms, (before * step.ratio, gamma * step.reward)
            return ((before * step.ratio, earned + gamma * step.reward),)

        return self.summaries(name, horizon, ((ONE, ZERO),), update)

    def outcomes(self, name: str, horizon: int) -> list[tuple[Number, Number]]:
        """The definition of each estimator that is not linear: its values, with their probabilities."""
        (kind, setting), n = self.estimator(name), self.question.episodes if self.is_joint(name) else 1
        if kind == "list":
            paths = self.summaries(name, horizon, Episode(), extended)
            return [(read(self.listed(name, horizon, x.elements()), self.values), p) for x, p in samples(paths, n)]
        law = self.terms(name, horizon)
        if kind in SELF_NORMALIZED:
            return [(total(map(weighted_mean, zip(*x.elements(), strict=True))), p) for x, p in samples(law, n)]
        if kind == "TIS":
            return [(min(rho, setting) * g, p) for ((rho, g),), p in law.items()]
        returns = dict.fromkeys(g for ((_, g),) in law)  # RCIS weighs G by the mean of ρ among equal returns.
        need(len(returns) * len(law) <= 20 * MAX_OUTCOMES, "there are too many returns to compare", Beyond)
        means = {g: weighted_mean([(p, rho) for ((rho, y),), p in law.items() if y == g]) for g in returns}
        return [(means[g] * g, p) for ((_, g),), p in law.items()]

    def table(self, name: str, horizon: int | None) -> Json:
        """The first table of a user's estimator that is meant for here. The first of its rows for a sample counts."""
        for table in self.question.own[name]["tables"]:
            if table["horizon"] == horizon and self.is_meant(table):
                rows = {self.sample_key(map(self.path, row["paths"])): row["value"] for row in table["rows"][::-1]}
                return table | {"rows": rows}
        raise Beyond(f"{name} has no table for these parameters and this horizon")

    def path(self, texts: Json) -> Episode:
        return tuple(read(x, self.values) if i % 3 == 2 else x for i, x in enumerate(texts))

    def sample_key(self, paths: Iterable[Episode]) -> Hashable:
        """The same for samples that are equal here, in any order."""
        keys = ((*x[:1], *(self.step_key(*x[i - 2 : i + 2]) for i in range(2, len(x), 3))) for x in paths)
        return frozenset(Counter(keys).items())

    def step_key(self, state: object, action: object, reward: object, after: object) -> Hashable:
        """A step with its reward numbered. `list.index` finds a formula that is equal only here; a hash would not."""
        (seen := self.rewards[state, action, after]).append(reward)
        return action, seen.index(reward), after

    def listed(self, name: str, horizon: int | None, paths: Iterable[Episode]) -> Json:
        need((key := self.sample_key(paths)) in self.table(name, horizon)["rows"], f"{name} lacks a path", Beyond)
        return self.table(name, horizon)["rows"][key]

    # Part 5. The named bounds.

    def taken(self, last: int | None) -> list[list[Step]]:
        """The behavior's transitions from each state that it reaches, other than terminal ones."""
        return [self.steps("behavior", t, s) for t, s in self.reached("behavior", last) if s not in self.terminal]

    def term(self, t: int, word: str) -> Number:
        """A name in a named bound, at step t. A sum or a max runs over the steps up to t, and E(rr) is E[r_t²]."""
        if word.startswith(("sum(", "max(")):
            parts: list[Number] = [self.term(j, word[3:]) for j in range(1, t + 1)]
            return total(parts) if word.startswith("sum") else max(parts)
        if word.startswith("E("):
            return total(self.weighed(1, None, ("",) * (t - 1) + (word[2:-1],)).values())
        if word == "U":
            return max((step.ratio for row in self.taken(None) for step in row), default=ONE)
        if word == "M_squared":
            return max((total(s.chance * s.ratio**2 for s in row) for row in self.taken(None)), default=ONE)
        return Fraction(t) if word == "t" else self.discount if word == "γ" else read(word, partial(self.term, t))

    def meets(self, hypothesis: str, last: int | None) -> bool:
        """Whether a hypothesis holds on what can happen by step ``last``, or ever."""
        if hypothesis == "coverage":
            rows = [(self.row("target", t, s), self.row("behavior", t, s)) for t, s in self.reached("target", last)]
            return all(mu.get(action, ZERO) != 0 or pi[action] == 0 for pi, mu in rows for action in pi)
        if hypothesis in ("nonnegative-rewards", "bounded-rewards"):
            rewards = (step.reward for row in self.taken(last) for step in row)
            return all(r >= 0 if hypothesis == "nonnegative-rewards" else -1 <= r <= 1 for r in rewards)
        if hypothesis.endswith("covariances"):
            return all(row[-2] >= row[-1] for row in self.covariances(hypothesis, whole(last)))
        if hypothesis == "weights":
            self.term(self.last, "max(E(εε))")  # This raises `Beyond` if a weight is missing.
            return True
        if hypothesis == "bounded-weights" and not self.question.varies:
            late = self.law("behavior", len(self.states) + 1)  # Only a cycle keeps a transient state so long.
            need(all(self.long_run("behavior")[s] != 0 for s in late), "a transient state lies on a cycle", Beyond)
        return not self.question.varies  # That is also the hypothesis "stationary".

    def weighed(self, first: int, state: str | None, factors: tuple[str, ...]) -> Law[None]:
        """The law under μ from a state at step ``first``, or the start, times a product of letters for each step."""
        if not factors:
            return {(s, None): x for s, x in (self.start if state is None else {state: ONE}).items()}

        def letter(x: str, t: int, step: Step) -> Number:
            if x == "ε":  # The error in the weight of ASIS, where it has one.
                return ZERO if (weight := self.approximate_w(t, step)) is None else weight - self.w(t, step)
            return self.w(t, step) if x == "w" else step.ratio if x == "ρ" else step.reward

        def moves(t: int, step: Step, key: None) -> dict[None, Number]:
            return {key: prod((letter(x, t, step) for x in factors[-1]), start=ONE)}

        return self.push(self.weighed(first, state, factors[:-1]), "behavior", first + len(factors) - 1, moves)

    def covariances(self, hypothesis: str, horizon: int) -> Iterator[tuple[int, str | None, int, int, Number, Number]]:
        """For each first step and state, t and k >= t: a covariance, and the least that the hypothesis allows."""

        def covariance(x: list[str], y: list[str]) -> Number:
            both = [*map(add, x, y), *y[len(x) :]]
            a, b, ab = (total(self.weighed(first, state, tuple(factors)).values()) for factors in (x, y, both))
            return ab - a * b

        everywhere = self.reached("behavior", horizon if self.question.varies else None)
        for first, state in everywhere if hypothesis == "weight-covariances" else [(1, None)]:
            for t, k in combinations_with_replacement(range(1, horizon + 2 - first), 2):
                weight, reward = ["ρ"] * k, ["ρ"] * (t - 1) + ["ρr"]
                if state is not None:  # Cov(ρ_(1:k), r_t ρ_(1:k)), and 0.
                    yield first, state, t, k, covariance(weight, reward + weight[t:]), ZERO
                else:  # Cov(ρ_(1:t) r_t, ρ_(1:k) r_k), and Cov(w_t r_t, w_k r_k).
                    marginal = covariance([""] * (t - 1) + ["wr"], [""] * (k - 1) + ["wr"])
                    yield first, state, t, k, covariance(reward, [*weight[1:], "ρr"]), marginal


def distribution(row: dict[Key, Number]) -> dict[Key, Number]:
    need(all(x >= 0 for x in row.values()) and total(row.values()) == 1, "a row is not a distribution", Excluded)
    return row


def products(rule: Rule, key: Registers) -> dict[Registers, Number]:
    """What a product of old registers adds to each product of new ones. The orders of the factors are summed."""
    found: dict[Registers, Number] = defaultdict(Fraction)
    for news in product(*([new for new in rule if old in rule[new]] for old in key)):
        found[tuple(sorted(news))] += prod(rule[new][old] for new, old in zip(news, key, strict=True))
    return found


def extended(t: int, step: Step, path: Episode) -> Episode:
    """The path with one more step, unless it has reached a terminal state."""
    return (path or step[:1]) + (() if step.action is None else step[1:4])


def samples(law: Mapping[Key, Number], n: int) -> Iterator[tuple[Counter[Key], Number]]:
    """Each multiset of n independent draws, with its probability."""
    need(n <= 1_000 and comb(len(law) + n - 1, n) <= MAX_OUTCOMES, "there are too many samples to sum over", Beyond)
    for sample in map(Counter, combinations_with_replacement(law, n)):
        yield sample, prod((law[x] ** k / factorial(k) for x, k in sample.items()), start=Fraction(factorial(n)))


def weighted_mean(pairs: Sequence[tuple[Number, Number]]) -> Number:
    """Σwx / Σw, where 0/0 is 0."""
    return total(w * x for w, x in pairs) / mass if (mass := total(w for w, _ in pairs)) != 0 else ZERO


def asymptotic_variance(law: Mapping[Terms, Number]) -> Number:
    """For a sum of terms Σwx/Σw it is E[(Σ w (x - c) / E[w])²], where c = E[wx] / E[w]."""
    columns = [[(p * w, x) for (w, x), p in zip(term, law.values(), strict=True)] for term in zip(*law, strict=True)]
    means = [(i, total(w for w, _ in column), weighted_mean(column)) for i, column in enumerate(columns)]
    return total(p * total(y[i][0] * (y[i][1] - c) / m for i, m, c in means if m != 0) ** 2 for y, p in law.items())


# Part 6. Every horizon. A hint is about g(k) = f(first + k step), where f(T) is the left side less the right.

NOT_RECURRENT = "the statement is not made of sums and products of linear recurrences"


@dataclass(frozen=True)
class Order:
    """Stands for a sequence u M^T v, where M has at most ``size`` rows. It may be "linear" or "geometric" in T."""

    size: int
    kind: str = ""

    def __add__(self, other: Order | Number) -> Order:
        other = other if isinstance(other, Order) else Order(1, "linear")
        return Order(2, "linear") if self.kind == other.kind == "linear" else Order(self.size + other.size)

    def __mul__(self, other: Order | Number) -> Order:
        if not isinstance(other, Order):
            return self
        return Order(self.size * other.size, "geometric" if self.kind == other.kind == "geometric" else "")

    def __pow__(self, k: int) -> Order:
        need(k >= 0 or self.kind == "geometric", NOT_RECURRENT, Beyond)
        return self if self.kind == "geometric" else Order(comb(self.size + k - 1, k))  # The monomials of degree k.

    __radd__, __rmul__ = __add__, __mul__


def phases(model: Model, reads_w: bool, policy: str = "behavior") -> int:
    """The number of states of a chain on which each step's rule is the same at all times.

    If w_t is not read, or is ρ_t, it is the model's chain. Otherwise its state also holds the two laws of s_t.
    """
    steps = range(1, 4 * len(model.states) + 2 if reads_w else 0)
    laws = [(model.law("target", t), model.law("behavior", t)) for t in steps]
    marks = [(frozenset(pi.items()), frozenset(mu.items())) for pi, mu in laws]
    if all(pi == mu for pi, mu in marks):  # Their difference has an order below that many steps, so it stays 0.
        return len(model.reached(policy, None))
    need(len(set(marks)) < len(marks), "the marginal ratios w_t do not repeat", Beyond)
    return sum(len(mu) for _, mu in set(marks))


def order_of(model: Model, function: str, name: str) -> Order:
    """From the number of means that `Model.raw_moment` follows."""
    need((kind := model.estimator(name)[0]) in {*LINEAR, "recurrence"}, f"it has no recurrence for {name}", Beyond)
    size, m = phases(model, model.reads_w(name), model.policy(name)), len(model.registers(name))
    if model.reads_true_q(name):
        # Q depends on the steps left, so count backwards. The mean follows a vector y: 1, V in each state, and what
        # each register but X has yet to earn. The variance follows the products of y, and of two such registers.
        mean = Order(1 + len(model.states) + size * (m - 1))
        variance = mean**2 + Order(size * comb(m, 2))
    else:  # One mean for each state and product of registers. If X is only added to, X and X² need one for all states.
        mean, second = (Order(size * k - (size - 1) * (kind not in ("IS", "recurrence"))) for k in (m, comb(m + 1, 2)))
        variance = second + mean**2
    if function in ("mean", "var", "avar"):
        return mean if function == "mean" else variance
    bias = mean + order_of(model, "mean", "ON")
    return bias if function == "bias" else variance + bias**2


def progression(model: Model, hint: Json, k: int) -> Number:
    """g(k)."""
    left, _, right = model.comparisons(whole(hint["first"]) + k * whole(hint["step"]))[hint["relation"]]
    return total((left, -right))


class Surd(NamedTuple):
    """x + y sqrt(radicand)."""

    x: Number
    y: Number
    radicand: Number

    def less(self, a: Surd, b: Surd) -> Surd:
        """self - a b."""
        return Surd(self.x - a.x * b.x - a.y * b.y * self.radicand, self.y - a.x * b.y - a.y * b.x, self.radicand)

    def signed(self) -> Number:
        """A number of the same sign, since u|u| rises with u."""
        return self.x if self.y == 0 else self.x * max(self.x, -self.x) + self.y * max(self.y, -self.y) * self.radicand


def peeling(model: Model, hint: Json, side: int, more: int) -> tuple[list[Surd], list[Surd], list[Surd]]:
    """Applies each E - λ to side * g, where E shifts by one. Gives the λ, the first term before each, and the rest."""
    radicand, firsts = read(hint["radicand"], model.values), []
    factors = [Surd(read(x, model.values), read(y, model.values), radicand) for x, y in hint["factors"]]
    terms = [Surd(side * progression(model, hint, k), ZERO, radicand) for k in range(more + len(factors))]
    for factor in factors:
        firsts.append(terms[0])
        terms = [after.less(factor, before) for before, after in pairwise(terms)]
    return factors, firsts, terms


def peels(model: Model, hint: Json, order: int, relation: str) -> bool:
    """Whether the hint shows that g(k) has this relation to 0 for all k. The rest is 0 for ever if ``order`` terms are.

    If h = (E - λ)g is never negative, λ >= 0 and g(0) >= 0, then g(k + 1) = λ g(k) + h(k) is never negative either.
    """
    factors, firsts, rest = peeling(model, hint, -1 if "<" in relation else 1, order)
    is_annihilated = all(isinstance(part, Fraction) and part == 0 for x in rest for part in (x.x, x.y))  # Everywhere.
    if not is_annihilated or rest[0].radicand < 0 or (relation == "==" and any(x.signed() != 0 for x in firsts)):
        return False
    positive = False
    for factor, first in zip(factors[::-1], firsts[::-1], strict=True):
        if factor.signed() < 0 or first.signed() < 0:
            return False
        positive = relation in ("<", ">") and first.signed() > 0 and (positive or factor.signed() > 0)
    return positive or relation in ("<=", "==", ">=")


def closed_form(form: Json) -> list[tuple[list[Fraction], list[list[Fraction]]]]:
    """Monic S and C_j, from the constant up. They stand for the sum over each S and its roots z of Σ C_j(z) k^j z^k."""
    parts = [(list(map(read, one["polynomial"])), [list(map(read, C)) for C in one["coefficients"]]) for one in form]
    need(all(len(S) > 1 and S[-1] == 1 and Cs for S, Cs in parts), "a closed form is damaged")
    return parts


def check_closed_form(form: Json, term: Callable[[int], Number], order: int) -> None:
    """Two sequences are equal if they agree on as many terms as their orders add up to."""
    parts = closed_form(form)
    values = [ZERO] * (order + sum((len(S) - 1) * len(Cs) for S, Cs in parts))
    for S, Cs in parts:
        sums = [Fraction(degree := len(S) - 1)]  # Of the powers of the roots, by Newton's identities.
        for k in range(1, len(values) + max(map(len, Cs))):
            sums.append(ZERO - sum(S[-1 - i] * (sums[k - i] if i < k else k) for i in range(1, min(k, degree) + 1)))
        for k in range(len(values)):
            values[k] += sum(c * k**j * sums[k + i] for j, C in enumerate(Cs) for i, c in enumerate(C))
    need(all(term(k) == value for k, value in enumerate(values)), "a closed form does not agree with the recursion")


def complex_value(coefficients: Sequence[Fraction], x: Fraction, y: Fraction) -> tuple[Fraction, Fraction]:
    real = imaginary = ZERO
    for c in reversed(coefficients):
        real, imaginary = real * x - imaginary * y + c, real * y + imaginary * x
    return real, imaginary


def check_discs(polynomial: Sequence[Fraction], discs: Sequence[Sequence[Fraction]]) -> None:
    """A disc of radius deg |S(z)/S'(z)| about z = x + iy holds a root of S, so deg disjoint ones hold one each.

    One with a real centre then holds a real root, since it holds that root's conjugate too.
    """
    degree, slope = len(polynomial) - 1, [i * c for i, c in enumerate(polynomial)][1:]
    need(len(discs) == degree, "there is not one disc for each root")
    for x, y, radius, modulus in discs:
        above, below = (sum(part**2 for part in complex_value(one, x, y)) for one in (polynomial, slope))
        need(radius >= 0 and radius**2 * below >= degree**2 * above, "a disc may miss its root")
        need(modulus >= 0 and modulus**2 >= x**2 + y**2, "the modulus of a centre is understated")
    for (x, y, radius, _), (u, v, other, _) in combinations(discs, 2):
        need((x - u) ** 2 + (y - v) ** 2 > (radius + other) ** 2, "two discs meet")


def dominance(form: Json, start: int) -> tuple[Fraction, Fraction, int, list[tuple[int, Fraction, Fraction]]]:
    """Shows that the term c k^d z^k of a closed form's first root and last C_j outweighs the rest for all k >= start.

    Returns a bound on c that has its sign, the centre of z, d, and (j, b, r) for each other term's bound b k^j (rz)^k.
    """
    sizes = []
    for (S, Cs), one in zip(closed_form(form), form, strict=True):
        check_discs(S, discs := [[read(x) for x in disc] for disc in one["discs"]])
        for (x, y, radius, modulus), (j, C) in product(discs, list(enumerate(Cs))[::-1]):
            error = sum(abs(c) * ((modulus + radius) ** i - modulus**i) for i, c in enumerate(C))
            sizes.append((j, modulus + radius, *complex_value(C, x, y), error))
    if not sizes:
        return ZERO, ZERO, 0, []
    x, y, radius, _ = map(read, form[0]["discs"][0])
    need(y == 0 and x > radius, "the dominant root is not shown to be positive")
    (degree, _, leading, _, margin), rest = sizes[0], []
    for index, (j, bound, real, imaginary, error) in enumerate(sizes[1:], 1):
        rate, size = bound / (x - radius), abs(real) + abs(imaginary) + error
        if index <= degree:  # The dominant root's other terms do harm only if they have the other sign.
            rate, size = ONE, max(error - (real if leading > 0 else -real), ZERO)
        need(rate * Fraction(start + 1, start) ** max(j - degree, 0) <= 1, "a term gains on the dominant one")
        rest.append((j, size, rate))
    at_start = sum(size * Fraction(start) ** (j - degree) * power(rate, Fraction(start)) for j, size, rate in rest)
    need(abs(leading) - margin > at_start, "the dominant term does not outweigh the rest")
    return leading - margin if leading > 0 else leading + margin, x, degree, rest


def covering(model: Model, index: int) -> list[Json]:
    """Hints, one for each residue of T, by which relation number ``index`` holds in the end; none if it fails."""
    left, relation, right = model.comparisons(None)[index]
    need((order := (Order(1) + left + right).size) <= MAX_HORIZON, TOO_LONG, Beyond)  # A side may be a constant.
    found: dict[int, dict[int, Json]] = defaultdict(dict)
    for hint in model.question.argument.get("tails", []):
        residue = whole(hint["first"]) % (step := whole(hint["step"]))
        if hint["relation"] != index or residue in found[step] or not model.is_meant(hint):
            continue
        if "closed_form" in hint:
            check_closed_form(hint["closed_form"], partial(progression, model, hint), order)
            if not RELATIONS[relation](dominance(hint["closed_form"], whole(hint["start"]))[0], 0):
                return []
        with suppress(Undefined):
            if "closed_form" in hint or peels(model, hint, order, relation):
                found[step][residue] = hint
        if len(found[step]) == step:
            return list(found[step].values())
    raise Beyond("no argument in the certificate covers every horizon")


def threshold(hint: Json) -> int:
    """The first horizon that a hint covers."""
    return whole(hint["first"]) + whole(hint["step"]) * (whole(hint["start"]) if "closed_form" in hint else 0)


# Part 7. Parameters. A run on formulas has the same outcome wherever each of its comparisons has the same answer.

Root: TypeAlias = "tuple[Poly, int]"  # An irreducible polynomial, and how many of its real roots are lower.
Outcome: TypeAlias = bool | Excluded | Beyond | Rejected


class Quotient(NamedTuple):
    numer: Poly
    denom: Poly


@dataclass
class Place:
    """A point, or else the root of ``vanishing`` that is next to it. ``asked`` has each comparison with 0 made here."""

    point: Sequence[Fraction]
    vanishing: Poly | None = None
    asked: dict[tuple[Quotient, str], bool] = field(default_factory=dict)

    def answer(self, gap: Quotient, relation: str) -> bool:
        """At a root, what does not vanish has the sign that it has next to it, if no root of its own is between."""
        is_zero = self.vanishing is not None and self.vanishing in factors(gap.numer)
        return bool(RELATIONS[relation](0 if is_zero else prod(sign(part, *self.point) for part in gap), 0))

    def variables(self) -> list[Formula]:
        from sympy import ZZ, Poly, Symbol

        xs = [Symbol(f"x{i}") for i in range(len(self.point))]
        return [Formula(Quotient(Poly(x, *xs, domain=ZZ), Poly(1, *xs, domain=ZZ)), self) for x in xs]


@dataclass(eq=False)
class Formula:
    """A rational function of the parameters, which compares as it would at one place, and notes that it did."""

    value: Quotient
    place: Place

    def combine(self, operation: str, other: Number | int) -> Number:
        if not isinstance(other, Formula | Fraction | int):
            return NotImplemented
        found = arithmetic(operation, self.value, other.value if isinstance(other, Formula) else other)
        return found if isinstance(found, Fraction) else Formula(found, self.place)

    def test(self, relation: str, other: Number | int) -> bool:
        if isinstance(gap := self - other, Formula):
            return self.place.asked.setdefault((gap.value, relation), self.place.answer(gap.value, relation))
        return bool(RELATIONS[relation](gap, 0))

    def __sub__(self, other: Number | int) -> Number:
        return self + -other

    def __rsub__(self, other: Number | int) -> Number:
        return -self + other

    def __truediv__(self, other: Number | int) -> Number:
        return self * (ONE * other) ** -1

    def __rtruediv__(self, other: Number | int) -> Number:
        return self**-1 * other

    def __hash__(self) -> int:
        return hash(self.value)

    __add__ = __radd__ = partialmethod(combine, "+")
    __mul__ = __rmul__ = partialmethod(combine, "*")
    __pow__, __neg__ = partialmethod(combine, "^"), partialmethod(combine, "*", -1)
    __lt__, __le__, __gt__ = partialmethod(test, "<"), partialmethod(test, "<="), partialmethod(test, ">")
    __ge__, __ne__, __bool__ = partialmethod(test, ">="), partialmethod(test, "!="), partialmethod(test, "!=", 0)
    __eq__ = partialmethod(test, "==")


@lru_cache(50_000, typed=True)  # Runs at different places repeat most of their arithmetic.
def arithmetic(operation: str, first: Quotient, second: Quotient | Fraction | int) -> Quotient | Fraction:
    """In lowest terms. A constant comes back as a fraction."""
    a, b = first
    if isinstance(second, int) and operation == "^":
        top, bottom = (a**second, b**second) if second >= 0 else (b**-second, a**-second)
    else:
        c, d = second if isinstance(second, Quotient) else map(b.one.mul_ground, second.as_integer_ratio())
        top, bottom = a * d + b * c if operation == "+" else a * c, b * d
    common = top.gcd(bottom) if bottom.LC() > 0 else -top.gcd(bottom)
    top, bottom = top.quo(common, auto=False), bottom.quo(common, auto=False)
    return Fraction(int(top.LC()), int(bottom.LC())) if top.is_ground and bottom.is_ground else Quotient(top, bottom)


@lru_cache(10_000)
def factors(polynomial: Poly) -> list[Poly]:
    return [factor for factor, _ in polynomial.factor_list()[1]]


@lru_cache(10_000)
def sign(polynomial: Poly, *point: Fraction) -> int:
    value = total(int(c) * prod(map(pow, point, powers), start=ONE) for powers, c in polynomial.terms())
    return int(value > 0) - int(value < 0)


def algebraic(text: Json) -> Root:
    """A fraction, a + b*sqrt(c), or CRootOf(polynomial in x, k)."""
    (x,) = Place([ONE]).variables()
    if match := re.fullmatch(r"CRootOf\(([^(),]+), *([0-9]+)\)", str(text)):
        vanishing, index = read(match[1], {"x": x}), int(match[2])
    elif match := re.search(r"sqrt\(([0-9]+)\)", str(text)):
        a, b = read(text, {match[0]: ZERO}), read(text, {match[0]: ONE}) - read(text, {match[0]: ZERO})
        is_linear = isinstance(read(text, {match[0]: x}) - b * x, Fraction)
        need(is_linear and not x.place.asked, f"{text!a:.40} cannot be read", Beyond)  # Only a divisor is asked about.
        vanishing, index = (x - a) ** 2 - b * b * read(match[1]), int(b > 0)
    else:
        vanishing, index = x - read(text), 0
    polynomial = factors(vanishing.value.numer)[0]
    need(polynomial.degree() == vanishing.value.numer.degree(), f"{text!a:.40} is not in its simplest form", Beyond)
    return polynomial, index


class Cell(NamedTuple):
    """An open interval about ``point``, or else a ``root``. That is ``point`` if it is rational, or else next to it."""

    point: Fraction
    root: Root | None = None
    outcome: Outcome | None = None


def cut_line(polynomials: Sequence[Poly]) -> list[Cell]:
    """The real line, in order, cut at the roots of these irreducible polynomials."""
    from sympy import intervals

    found = intervals(polynomials, strict=True, fast=True)  # Without rescaling, roots that crowd together take minutes.
    ends = [Fraction(int(end.p), int(end.q)) for pair, _ in found for end in pair]
    gaps = list(zip([ends[0] - 2, *ends[1::2]], [*ends[::2], ends[-1] + 2], strict=True))
    points, owners = [(low + high) / 2 for low, high in gaps], [polynomials[i] for _, (i,) in found]
    cells = [Cell(points[0])]
    for i, (polynomial, (left, right)) in enumerate(zip(owners, pairwise(points), strict=True)):
        need(left < right and sign(polynomial, left) * sign(polynomial, right) < 0, "two roots are not apart", Beyond)
        point = Fraction(-int(polynomial.TC()), int(polynomial.LC())) if polynomial.degree() == 1 else left
        cells += Cell(point, (polynomial, owners[:i].count(polynomial))), Cell(right)
    return cells


def judged_line(judge: Callable[[Number], Outcome], cuts: Iterable[Poly] = ()) -> list[Cell]:
    """The outcome on each cell of the real line, once that is cut at every root of everything that was compared.

    Only then is each answer of a `Place` right on its whole cell, so the earlier rounds serve only to find the cuts.
    """
    known, at_fraction = dict.fromkeys([algebraic(0)[0], *cuts]), cache(judge)
    cases: list[tuple[Place, Outcome]] = []

    def outcome(cell: Cell) -> Outcome:
        if cell.root and cell.root[0].degree() == 1:
            return at_fraction(cell.point)
        here = Place([cell.point], cell.root[0] if cell.root else None)
        for place, found in cases:
            if all(here.answer(*comparison) == answer for comparison, answer in place.asked.items()):
                return found
        cases.append((here, judge(here.variables()[0])))
        return cases[-1][1]

    while True:
        cells = [cell._replace(outcome=outcome(cell)) for cell in cut_line(list(known))]
        parts = [part for place, _ in cases for gap, _ in place.asked for part in gap]
        if not (more := [factor for part in parts for factor in factors(part) if factor not in known]):
            return cells
        known |= dict.fromkeys(more)


def smt_comparison(gap: Quotient, relation: str, outcome: bool, symbols: Sequence[str]) -> str:
    """A quotient has the sign of the product of its parts. The comparisons before it keep its divisor from 0."""

    def term(powers: Sequence[int], c: int) -> str:
        variables = "".join(f" {symbol}" * k for symbol, k in zip(symbols, powers, strict=True))
        return f"(* {'1' if c > 0 else '(- 1)'} {Decimal(abs(int(c)))}{variables})"

    above, below = (f"(+ 0 {' '.join(term(*one) for one in part.terms())})" for part in gap)
    atom = f"({ {'==': '=', '!=': 'distinct'}.get(relation, relation) } (* {above} {below}) 0)"
    return atom if outcome else f"(not {atom})"


# Part 8. The certificate.

MODEL_KEYS = {"format", "name", "description", "horizon", "claims", "check"}  # These have no effect on a verdict.
MODEL_KEYS |= {"parameters", "assume", "discount", "start", "terminal", "transitions", *TABLES}
REGIONS = ("region", "proved_region", "refuted_region")
NOTHING = "there is nothing to judge"


class Question:
    """What a certificate asks: whether a conclusion holds at some horizons, wherever there is a model to judge."""

    def __init__(self, certificate: Json) -> None:
        self.format, self.model, self.certificate = whole(certificate["format"]), certificate["model"], certificate
        need(self.format <= 2 and set(self.model) <= MODEL_KEYS, "its format or a key of its model is not known")
        need(isinstance(self.model.get("terminal", []), list), "the terminal states are not a list")
        self.proved = {"proved": True, "disproved": False}[certificate["verdict"]]
        need(not self.proved or certificate["witness"] is certificate["horizon"] is None, "a proof has a witness")
        self.episodes, self.argument = whole(certificate.get("episodes", 1)), certificate.get("argument", {})
        self.regions = {key: certificate[key] for key in REGIONS if certificate.get(key) is not None}
        self.own, self.assumptions = certificate.get("estimators", {}), list(self.model.get("assume", []))
        need(certificate.get("assumptions", []) == self.assumptions, "the assumptions are not those of the model")
        need(all(x.isidentifier() and x.upper() not in BUILT_IN for x in self.own), "an estimator's name is taken")
        self.read_statement(certificate["statement"])
        self.read_horizons(certificate["horizons"])
        self.read_parameters(self.model.get("parameters", {}))
        rows = self.model["transitions"]
        self.laws_vary = uses_step([self.model["target"], self.model["behavior"], *(r["probability"] for r in rows)])
        self.varies = self.laws_vary or uses_step([row["reward"] for row in rows])
        self.tables_vary = self.varies or uses_step([self.model.get(table, {}) for table in TABLES])

    def read_statement(self, text: str) -> None:
        name, _, dropped = text.partition(" without ")
        self.bound = name if name in BOUNDS else None
        self.conclusion, hypotheses = BOUNDS[name] if self.bound else (text, ())
        need(not (self.bound and dropped) or set(dropped.split(" and ")) <= set(hypotheses), "a hypothesis is unknown")
        self.hypotheses = [one for one in hypotheses if one not in dropped.split(" and ")]
        need(self.certificate.get("hypotheses", self.hypotheses) == self.hypotheses, "it misstates the hypotheses")
        # A reading stops where it divides by zero, so this one, which only multiplies, makes sure of the rest.
        read_comparisons(" ".join("*" if x in ("/", "^") else x for x in tokens(self.conclusion)), lambda _: ONE)
        is_plain = self.episodes == 1 and self.certificate.get("gradient") is None
        need(is_plain or not self.bound, "a named bound is about one episode, and no gradient")

    def read_horizons(self, text: str) -> None:
        """``onward`` means every horizon from the first on, and ``horizons`` then has those to compare directly."""
        if onward := re.fullmatch(r"all|([1-9][0-9]*)\.\.", text):
            text = f"{onward[1] or 1}..{max(int(onward[1] or 1), whole(self.argument.get('compared', 1)))}"
        spans = [[whole(int(end)) for end in part.split("..", 1)] for part in text.split(",")]
        need(all(span[0] <= span[-1] for span in spans), "a range of horizons is empty")
        need(all(span[-1] <= MAX_OUTCOMES for span in spans), TOO_LONG, Beyond)
        self.onward, self.horizons = bool(onward), sorted({x for span in spans for x in range(span[0], span[-1] + 1)})

    def read_parameters(self, parameters: Json) -> None:
        """A range is two more assumptions."""
        self.fixed = {name: read(x["default"]) for name, x in parameters.items() if not isinstance(x, str)}
        self.free, ranges = sorted(parameters.keys() - self.fixed.keys()), []
        for name, entry in sorted(parameters.items()):
            need(name.isidentifier() and tokens(name) == [name] and name not in ("t", "T"), "a name is not allowed")
            need(name != "value" or self.bound or name not in tokens(self.conclusion), "'value' has two meanings")
            low, high = (end.strip() for end in (entry if name in self.free else entry["range"]).split(","))
            ranges += [f"{name} { {'(': '>', '[': '>='}[low[0]] } {low[1:]}"] * (low[1:] != "-inf")
            ranges += [f"{name} { {')': '<', ']': '<='}[high[-1]] } {high[:-1]}"] * (high[:-1] != "inf")
        self.assumptions = ranges + self.assumptions
        self.symbols = [f"x_{name}" if name.isascii() else f"x{i}" for i, name in enumerate(self.free)]  # For SMT-LIB.

    def reach(self, last: int) -> int | None:
        """The last step that the hypotheses are about, or None for all."""
        return None if not self.varies and (self.onward or self.bound in ("theorem-1", "corollary-5")) else last

    def unmet(self, model: Model, horizon: int) -> str | None:
        """A hypothesis that fails. Those on covariances are about this horizon, and in format 1 the last too."""
        last, reach = horizon if self.format > 1 else max(horizon, model.last), self.reach(model.last)
        return next((x for x in self.hypotheses if not model.meets(x, last if "covariances" in x else reach)), None)

    def true_at(self, model: Model, horizon: int) -> bool:
        """Whether the conclusion holds, or else a hypothesis fails. A statement is false where it divides by zero."""
        with suppress(Undefined):
            if all(RELATIONS[relation](left, right) for left, relation, right in model.comparisons(horizon)):
                return True
        return self.unmet(model, horizon) is not None

    def judge(self, values: Mapping[str, Number], only: int | None = None) -> Outcome:
        try:
            return self.is_true(Model(self, self.fixed | dict(values), max(only or 1, self.horizons[-1])), only)
        except (Excluded, Beyond, Rejected) as outcome:
            return outcome

    def is_true(self, model: Model, only: int | None = None) -> bool:
        """Whether the statement is true in this model, for every horizon that is asked for or ``only`` one."""
        horizons = [only] if only else self.horizons
        need(not (unmet := self.unmet(model, horizons[0])), f"the hypothesis {unmet} fails", Excluded)
        if not (true := all(self.true_at(model, horizon) for horizon in horizons)) or only or not self.onward:
            return true
        need(not self.tables_vary, "the model depends on the step", Beyond)
        if not all(hints := [covering(model, index) for index in range(len(model.comparisons(None)))]):
            need(not any("covariances" in one for one in self.hypotheses), NOT_RECURRENT, Beyond)
            return False
        need((last := max(threshold(hint) for some in hints for hint in some)) <= MAX_HORIZON, TOO_LONG, Beyond)
        return all(self.true_at(model, horizon) for horizon in range(horizons[-1] + 1, last))

    def case(self, point: Json) -> tuple[Place, Outcome]:
        """The outcome at a point in several parameters, and the comparisons that it rests on."""
        place = Place([read(point[name]) for name in self.free])
        return place, self.judge(dict(zip(self.free, place.variables(), strict=True)))

    def smtlib(self, cases: Iterable[tuple[Place, Outcome]]) -> str:
        """The problem of finding parameters that are in none of these cases."""
        about = [f"{key}: {self.certificate[key]}" for key in ("statement", "horizons")]
        about += [f"episodes: {self.episodes}", *(f"assumed: {x}" for x in self.assumptions)]
        lines = [f"; {ascii(x)[1:-1]}" for x in about]
        lines += "; unsat means that the cases below leave nothing out.", "(set-logic QF_NRA)"
        lines += [f"(declare-fun {x} () Real) ; {name!a}" for name, x in zip(self.free, self.symbols, strict=True)]
        for place, outcome in cases:
            settle(outcome, True, f"at ({', '.join(map(str, place.point))})")
            lines.append("; Here the statement is true." if outcome is True else f"; Not judged: {str(outcome)!a}")
            atoms = (smt_comparison(*key, answer, self.symbols) for key, answer in place.asked.items())
            lines.append("\n  ".join(["(assert (not (and true true", *atoms]) + ")))")
        return "\n".join([*lines, "(check-sat)", ""])


def uses_step(entry: Json) -> bool:
    """Whether any of these entries or tables names t, or has a list of rows."""
    if isinstance(entry, dict):
        return any(isinstance(part, list) or uses_step(part) for part in entry.values())
    return any(map(uses_step, entry)) if isinstance(entry, list) else "t" in tokens(entry)


def settle(outcome: Outcome | None, claimed: bool, where: str) -> None:
    """Raises unless the outcome is the one claimed. A proof claims nothing where it is `Excluded`."""
    if isinstance(outcome, Beyond | Rejected):
        raise outcome
    if isinstance(outcome, Excluded):
        need(claimed, f"there is nothing to refute {where}: {outcome}")
    else:
        need(outcome is claimed, f"the statement is {'false' if claimed else 'not false'} {where}")


def check_witness(question: Question) -> None:
    """The statement must be false at the witness, at its horizon if it names one."""
    witness, horizon, asked = question.certificate["witness"], question.certificate["horizon"], question.horizons
    need(sorted(witness) == question.free, "the witness does not give each free parameter")
    is_asked = horizon is None or whole(horizon) in asked or (question.onward and horizon > asked[0])
    need(is_asked, "the counterexample's horizon is not one that was asked for")
    if not any(re.search("sqrt|CRootOf", str(text)) for text in witness.values()):
        return settle(question.judge({name: read(x) for name, x in witness.items()}, horizon), False, "at the witness")
    need(len(witness) == 1, "the witness has an irrational value among several", Beyond)
    root = algebraic(witness[name := question.free[0]])
    cells = judged_line(lambda x: question.judge({name: x}, horizon), root[:1])
    return settle({cell.root: cell.outcome for cell in cells}[root], False, "at the witness")


def check_line(question: Question) -> None:
    """Tests the verdict and the regions for one free parameter."""
    (name,), parts = question.free, [(key, part) for key, region in question.regions.items() for part in region]
    ends = {x: algebraic(x) for _, part in parts for x in (part["lower"], part["upper"]) if x not in ("-oo", "oo")}
    cells = judged_line(lambda x: question.judge({name: x}), [polynomial for polynomial, _ in ends.values()])
    at = {"-oo": -1, "oo": len(cells)} | {x: [cell.root for cell in cells].index(root) for x, root in ends.items()}
    precedes = {True: le, False: lt}  # By whether an end is closed.
    # The cells that are past the checker come last, so that a fault in any other is found.
    for i, (point, root, outcome) in sorted(enumerate(cells), key=lambda pair: isinstance(pair[1].outcome, Beyond)):
        text = f"{Decimal(point.numerator)}/{Decimal(point.denominator)}"  # str refuses a very long integer.
        where = f"{'next to' if root and root[0].degree() > 1 else 'at'} {name} = {text.removesuffix('/1')}"
        above = [(key, part) for key, part in parts if precedes[part["lower_closed"]](at[part["lower"]], i)]
        inside = {key for key, part in above if precedes[part["upper_closed"]](i, at[part["upper"]])}
        if isinstance(outcome, Excluded):
            need(not inside, f"a region holds a point that cannot be judged, {where}: {outcome}")
            continue
        if question.proved or inside & {"region", "proved_region"}:
            settle(outcome, True, where)
        if "refuted_region" in inside or ("region" in question.regions and "region" not in inside):
            settle(outcome, False, where)
    need(not question.proved or any(cell.outcome is True for cell in cells), NOTHING)


def check_parts(question: Question) -> str:
    """A counterexample is computed. A proof, and any region, is judged at every value of the parameters."""
    need(question.certificate.get("gradient") is None, "it does not differentiate estimators", Beyond)
    need(len(question.free) == 1 or not question.regions, "only one free parameter can have a region")
    if not question.proved:
        check_witness(question)
        if not question.regions:
            return "computing the counterexample"
    if len(question.free) == 1:
        check_line(question)
        return "the real roots and the recurrences" if question.onward else "isolating the real roots"
    if question.free:
        need("smtlib" in question.argument, "a proof over several parameters needs a solver", Beyond)
        cases = [question.case(point) for point in question.argument["points"]]
        need(question.smtlib(cases) == question.argument["smtlib"], "the SMT-LIB does not state the problem")
        need(any(outcome is True for _, outcome in cases), NOTHING)
        raise Unsolved("the SMT-LIB states the right problem, but only a solver can show that it is unsatisfiable")
    need(not isinstance(outcome := question.judge({}), Excluded), f"{NOTHING}: {outcome}")
    settle(outcome, True, "at a horizon that was asked for")
    return "the closed forms and their dominant roots" if question.onward else "computing the moments"


def check(certificate: Json) -> str:
    """Returns the method by which the certificate's argument holds. Otherwise raises `Rejected` or `Beyond`."""
    try:
        return check_parts(Question(certificate))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, Undefined, Excluded) as error:
        raise Rejected(f"it is damaged: {type(error).__name__}: {error!s:.80}") from error
    except (RecursionError, ImportError) as error:
        raise Beyond(str(error)) from None


def unambiguous(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    need(len(dict(pairs)) == len(pairs), "a key is given twice", ValueError)
    return dict(pairs)


def scope(question: Question) -> Iterator[str]:
    """What the verdict is about, and the sides at the witness or the last horizon if they are fractions."""
    certificate, point = question.certificate, question.certificate["witness"] or {}
    yield from (f"{x}: {certificate[x]}" for x in ("horizons", "episodes", "witness", "horizon") if certificate.get(x))
    horizon = certificate["horizon"] or question.horizons[-1]
    reach = question.reach(max(horizon, question.horizons[-1]))
    lists = {
        "fixed": [f"{name} = {question.model['parameters'][name]['default']}" for name in question.fixed],
        "assumed": [text for text in question.assumptions if set(question.free) & set(tokens(text))],
        f"hypotheses, about steps 1..{reach or ''}": question.hypotheses,
        "defined by tables": list(question.own),
    }
    yield from (f"{key}: {', '.join(texts)}" for key, texts in lists.items() if texts)
    yield from ["judged only where the model is valid"] * bool(question.free)
    yield from ["in format 1, covariances are tested up to the last horizon"] * (question.format == 1)
    for key, region in question.regions.items():
        parts = (f"{'(['[x['lower_closed']]}{x['lower']}, {x['upper']}{')]'[x['upper_closed']]}" for x in region)
        yield f"{key}: {' or '.join(parts) or 'empty'}"
    has_paths = question.own or (BUILT_IN - LINEAR) & set(tokens(question.conclusion.upper()))
    used = {"4": has_paths, "5": question.bound, "6": question.onward, "7": question.free}
    yield f"parts of this file that are not used: {', '.join(part for part in used if not used[part]) or 'none'}"
    with suppress(LookupError, ValueError, Undefined, Excluded, Beyond):
        model = Model(question, question.fixed | {name: read(point[name]) for name in question.free}, horizon)
        yield from (f"At T = {horizon}, the sides are {a} and {b}." for a, _, b in model.comparisons(horizon))


def main(text: str | None = None) -> int:
    """Checks the certificate in the file that the command line names, or else the one in ``text``."""
    text = Path(sys.argv[1]).read_text("utf-8-sig") if sys.argv[1:] or text is None else text
    certificate = json.loads(text, object_pairs_hook=unambiguous)
    unread = [key for key in REGIONS if certificate.get(key) is not None and not find_spec("sympy")]  # They need it.
    unread += ["values"] * bool(certificate.get("values"))
    certificate |= dict.fromkeys(unread)
    try:
        method = check(certificate)
    except (Rejected, Beyond) as reason:
        print(certificate["argument"]["smtlib"] if isinstance(reason, Unsolved) else "", end="")  # For a solver.
        print("Rejected:" if isinstance(reason, Rejected) else "Not checked:", reason, file=sys.stderr)
        return 1 if isinstance(reason, Rejected) else 3
    lines = [*scope(question := Question(certificate)), *(f"not checked: {key}" for key in unread)]
    print("\n".join(lines).encode("ascii", "backslashreplace").decode())
    print(f"Checked, by {method}: {certificate['statement']!a} is {str(question.proved).lower()}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
