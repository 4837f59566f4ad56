"""An independent checker for the certificates of cisexact.

A certificate holds a Markov decision process with a target policy π and a behavior policy μ, a statement about
estimators of the target's value, and a verdict. This file derives the estimators' moments from the model, in exact
fractions, and tests the verdict. It shares no code with the program that wrote the certificate, uses no floating point,
and runs no text. Whatever else a certificate holds is a hint, which is tested before it is used.

Run it as ``python FILE [CERTIFICATE.json]``. The exit status is 0 if the argument holds, 1 if the certificate is wrong,
and 3 if the argument is past this checker. It needs only the standard library, and SymPy for several parameters.

Most certificates use only some of the parts, and a reader may skip the others. Start at `check_parts`, near the end.

====  ==================================================  ============================================
Part  What it does                                        When it is used
====  ==================================================  ============================================
1     Reads expressions                                   Always
2a    Follows the model, and the moments of IS and kin    Always
2b    Sums over paths                                     For WIS, WPDIS, WDR, TIS, RCIS, SOPE, yours
2c    Evaluates the named bounds and their hypotheses     For a theorem, named by its ID
3     Covers every horizon at once                        For "all" horizons
4     Lets one run of parts 2 and 3 cover an interval     For a region, or a proof over parameters
5     Compares the findings with the certificate          Always
====  ==================================================  ============================================
"""

from __future__ import annotations

import json
import operator
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, cmp_to_key, lru_cache, partial, partialmethod
from itertools import combinations, combinations_with_replacement, pairwise, product, zip_longest
from math import comb, factorial, floor, gcd, prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeAlias, TypeVar, cast

if TYPE_CHECKING:
    from sympy.polys.rings import PolyElement

Number: TypeAlias = "Fraction | Formula"
Part: TypeAlias = "Polynomial | PolyElement"  # The top or bottom of a formula, in one variable or several.
Law: TypeAlias = "dict[str, Number]"
Windows: TypeAlias = "tuple[tuple[Number, ...], Number]"  # SOPE's open weights, and what it has earned.
Json: TypeAlias = Any
Key = TypeVar("Key", bound=Hashable)
Found = TypeVar("Found")
Asked = ParamSpec("Asked")

ZERO, ONE = Fraction(0), Fraction(1)
MAX_HORIZON, MAX_OUTCOMES, MAX_BITS = 2_000, 100_000, 10**6
TOO_LONG = f"it follows at most {MAX_HORIZON:,} steps"


class Rejected(Exception):
    """The certificate is wrong."""


class Beyond(Exception):
    """The checker cannot tell whether the certificate is right."""


class Unsolved(Beyond):
    """The certificate's verdict is right if a solver finds its SMT-LIB unsatisfiable."""


class Excluded(Exception):
    """Nothing is claimed at these parameters: there is no model, or an assumption or a hypothesis fails."""


class Undefined(Exception):
    """An expression divides by zero."""


def need(condition: object, problem: str, kind: type[Exception] = Rejected) -> None:
    if not condition:
        raise kind(problem)


def total(values: Iterable[Number]) -> Number:
    return sum(values, ZERO)


def whole(value: Json, least: int = 1) -> int:
    need(type(value) is int and value >= least, f"{value!a:.40} is not a whole number of at least {least}")
    return int(value)


def shown(value: object) -> str:
    """A number as text. Decimal prints the integers that Python finds too long."""
    if not isinstance(value, Fraction):
        return "another formula"
    text = f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")
    return text if len(text) < 200 else f"{text[:60]}..."


# Part 1. Expressions, which have numbers, names, + - * / ^ and parentheses.

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {"<": operator.lt, "<=": operator.le, "==": operator.eq}
RELATIONS |= {">": operator.gt, ">=": operator.ge, "!=": operator.ne}
SPELLINGS = str.maketrans(dict(zip("−–×·⋅∗÷≤≥≠", [*"--****/", "<=", ">=", "!="], strict=True)))
NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,5})?")
WORD = r"[^\s!-/:-@\[-^`{-~]+"  # Up to a space or a sign. \w would cut the accent off p̂.


@cache
def tokens(text: str | int) -> list[str]:
    return re.findall(rf"{NUMBER.pattern}|{WORD}|[<>=!]=|\S", str(text).translate(SPELLINGS).replace("**", "^"))


class Reader:
    """Evaluates text as it reads it. ``name(word)`` values a name, and ``name(word, argument)`` a call like Var(IS)."""

    def __init__(self, text: Json, name: Callable[..., Any]) -> None:
        need(type(text) in (str, int), f"{text!a:.40} is not an exact expression")
        self.rest, self.name = ["", *tokens(text)[::-1]], name

    def take(self, *wanted: str) -> str | None:
        return self.rest.pop() if self.rest[-1] in wanted else None

    def comparisons(self) -> list[tuple[Any, str, Any]]:
        """All of a statement such as ``a < b <= c and d == e``."""
        left, found = self.sum(), []
        while relation := self.take(*RELATIONS):
            right = self.sum()
            found.append((left, relation, right))
            left = right
        need(found and self.rest[-1] in ("", "and"), "a statement cannot be read", Beyond)
        return found + self.comparisons() if self.take("and") else found

    def sum(self) -> Any:
        value = self.product()
        while sign := self.take("+", "-"):
            value = value + self.product() if sign == "+" else value - self.product()
        return value

    def product(self) -> Any:
        value = self.signed()
        while sign := self.take("*", "/"):
            value = value * (self.signed() if sign == "*" else power(self.signed(), -ONE))
        return value

    def signed(self) -> Any:
        if sign := self.take("+", "-"):
            return self.signed() * (1 if sign == "+" else -1)
        value = self.atom()
        return power(value, self.signed()) if self.take("^") else value

    def atom(self) -> Any:
        word = self.rest.pop()
        if NUMBER.fullmatch(word):
            return Fraction(Decimal(word))
        if word == "(":
            value = self.sum()
            need(self.take(")"), "a parenthesis is not closed")
            return value
        need(word.isidentifier(), f"{word!a} cannot be read", Beyond)
        if not self.take("("):
            return self.name(word)
        inner: list[str] = []
        while self.rest[-1] != ")" or inner.count("(") > inner.count(")"):
            inner.append(self.rest.pop())
        self.take(")")
        return self.name(word, " ".join(inner))


def read(text: Json, names: Mapping[str, Number] | Callable[..., Any] | None = None) -> Any:
    reader = Reader(text, names if callable(names) else dict(names or {}).__getitem__)
    value = reader.sum()
    need(reader.rest == [""], f"{text!a:.40} cannot be read", Beyond)
    return value


def power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Order):
        need(exponent.kind == "linear" and not isinstance(base, Order) and base != 0, NOT_RECURRENT, Beyond)
        return Order(1, "geometric")
    need(isinstance(exponent, Fraction) and exponent.denominator == 1, "an exponent is not an integer", Beyond)
    bits = base.numerator.bit_length() + base.denominator.bit_length() if isinstance(base, Fraction) else 200
    need(abs(exponent) <= 2 or abs(exponent) * bits <= MAX_BITS, "a power is too large", Beyond)
    need(exponent >= 0 or isinstance(base, Order) or base != 0, "it divides by zero", Undefined)
    return base ** int(exponent)


# Part 2a. The model, and the estimators that follow a recursion.

MODEL_KEYS = {"format", "name", "description", "horizon", "claims", "check"}  # These have no effect on a verdict.
TABLES = ("target", "behavior", "weights", "q_estimate")
MODEL_KEYS |= {"parameters", "assume", "discount", "start", "terminal", "transitions", *TABLES}
ROW_KEYS = {"state", "action", "next", "probability", "reward"}
RECURSIVE = {"IS", "PDIS", "SIS", "ON", "ASIS", "DR", "DRL", "CLIP"}
SELF_NORMALIZED = {"WIS", "WPDIS", "WDR"}
BUILT_IN = RECURSIVE | SELF_NORMALIZED | {"RCIS", "TIS", "SOPE"}

UNIT = ("coverage", "nonnegative-rewards", "bounded-rewards")
BOUNDS = {  # The conclusion, whose other names `Model.term` defines, and the hypotheses, which `Model.meets` tests.
    "theorem-1": ("Var(PDIS) <= Var(IS)", (*UNIT[:2], "weight-covariances")),
    "theorem-2": ("Var(SIS) <= Var(PDIS)", ("coverage", "term-covariances")),
    "theorem-4-upper": ("Var(IS) <= T^2 * M_squared^T - value^2", ("coverage", "bounded-rewards")),
    "pdis-upper": ("Var(PDIS) <= T * squared_rewards - value^2", ("coverage",)),
    "theorem-6": ("Var(SIS) <= T * excess_weights", UNIT),
    "theorem-6-repaired": ("Var(SIS) <= T * repaired_weights", UNIT),
    "corollary-5": ("MSE(ASIS) <= 2*Var(SIS) + 2*T^2*epsilon", (*UNIT, "stationary", "bounded-weights", "weights")),
}


class Step(NamedTuple):
    """A transition that a policy can make. ``chance`` is its probability from ``state``, and ``ratio`` is π/μ."""

    state: str
    action: str | None
    next: str
    chance: Number
    ratio: Number
    reward: Number


def remembered(method: Callable[Concatenate[Model, Asked], Found]) -> Callable[Concatenate[Model, Asked], Found]:
    def wrapper(model: Model, /, *arguments: Asked.args, **named: Asked.kwargs) -> Found:
        if (key := (method, *arguments, *named.items())) not in model.known:
            model.known[key] = method(model, *arguments, **named)
        return cast(Found, model.known[key])

    return wrapper


class Model:
    """The model at one value of its parameters, for steps t = 1..last. A terminal state absorbs, with reward 0."""

    def __init__(self, question: Question, values: Mapping[str, Number], last: int) -> None:
        self.question, self.source, self.values, self.last = question, question.model, dict(values), last
        self.known: dict[Hashable, Any] = {}
        self.terminal = [str(state) for state in self.source.get("terminal", [])]
        self.states = list(dict.fromkeys([*(str(row["state"]) for row in self.source["transitions"]), *self.terminal]))
        named = {state for key in TABLES for state in self.source.get(key, {}) if state != "*"}
        need({*self.source["start"], *named} <= set(self.states), "the model names an unknown state")
        try:
            for text in question.assumptions:
                need(self.holds(text), f"{text} is false", Excluded)
            self.discount: Number = read(self.source.get("discount", 1), values)
            need(0 <= self.discount <= 1, "the discount is outside [0, 1]", Excluded)
            start = distribution({state: read(text, values) for state, text in self.source["start"].items()})
            self.start = {state: chance for state, chance in start.items() if chance != 0}
            for t in range(1, last + 1 if question.varies or question.tables_vary else 2):
                self.steps("behavior", t)
                for table, state in product(TABLES, self.states):  # Each entry must be defined, even if none reads it.
                    self.row(table, t, state)
        except Undefined:
            raise Excluded("an entry of the model divides by zero") from None

    @remembered
    def row(self, table: str, t: int, state: str) -> Law:
        """One state's row of a policy or a table, by action."""
        if t > 1 and not self.question.varies and not self.question.tables_vary:
            return dict(self.row(table, 1, state))
        rows = {} if state in self.terminal else self.source.get(table, {})
        row = rows.get(state, rows.get("*", {}))
        if isinstance(row, list):
            row = row[t - 1] if t <= len(row) else {}
        return {action: read(text, self.values | {"t": Fraction(t)}) for action, text in row.items()}

    @remembered
    def steps(self, policy: str, t: int) -> list[Step]:
        """Every transition of positive probability at step t, from any state."""
        if t > 1 and not self.question.varies:
            return list(self.steps(policy, 1))
        found, names = [Step(s, None, s, ONE, ONE, ZERO) for s in set(self.terminal)], self.values | {"t": Fraction(t)}
        offered: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
        for row in self.source["transitions"]:
            need(row.keys() == ROW_KEYS and str(row["next"]) in self.states, "a transition is damaged")
            if str(row["state"]) not in self.terminal:
                offered[str(row["state"])][str(row["action"])].append(row)
        for state, actions in offered.items():
            target, behavior = (distribution(self.row(name, t, state)) for name in ("target", "behavior"))
            need({*target, *behavior} <= set(actions), "a policy names an unknown action")
            for action, rows in actions.items():
                pi, mu = target.get(action, ZERO), behavior.get(action, ZERO)
                chances = distribution({i: read(row["probability"], names) for i, row in enumerate(rows)})
                taken, ratio = (pi, ONE) if policy == "target" else (mu, pi / mu if mu != 0 else ZERO)
                for row, chance in zip(rows, chances.values(), strict=True):
                    reward = read(row["reward"], names)
                    if taken != 0 and chance != 0:
                        found.append(Step(state, action, str(row["next"]), taken * chance, ratio, reward))
        return sorted(found, key=lambda step: step.state)

    def push(self, law: Law, policy: str, t: int, factor: Callable[[Step], Number] = lambda step: ONE) -> Law:
        """The law after step t, with each transition weighed by ``factor``."""
        pushed: Law = {}
        for step in self.steps(policy, t):
            if step.state in law:
                pushed[step.next] = pushed.get(step.next, ZERO) + law[step.state] * (step.chance * factor(step))
        return pushed

    def law(self, policy: str, t: int) -> Law:
        """The law of s_t. It holds just the states that can be reached."""
        laws: list[Law] = self.known.setdefault(policy, [self.start])
        while len(laws) < t:
            laws.append(self.push(laws[-1], policy, len(laws)))
        return laws[t - 1]

    def reached(self, policy: str, last: int | None) -> list[tuple[int, str]]:
        """The steps and states reached by step ``last``, or ever. If the step does not matter, it is given as 1."""
        if self.question.varies:
            return [(t, state) for t in range(1, (last or self.last) + 1) for state in self.law(policy, t)]
        steps = range(1, min(last or len(self.states), len(self.states)) + 1)
        return sorted({(1, state) for t in steps for state in self.law(policy, t)})

    def w(self, t: int, step: Step) -> Number:
        """The ratio of the two policies' laws of (s_t, a_t)."""
        return self.law("target", t).get(step.state, ZERO) / self.law("behavior", t)[step.state] * step.ratio

    @remembered
    def long_run(self, policy: str) -> Law:
        """The average law x, the only one with x(I - P) = 0 and x + y(I - P) = start for some y. By elimination."""
        need(not self.question.laws_vary, "there is no long-run law", Beyond)
        states, kernel = self.states, {i: self.push({i: ONE}, policy, 1) for i in self.states}
        unit, size = {j: [Fraction(i == j) for i in states] for j in states}, len(states)
        gap = {j: [Fraction(i == j) - kernel[i].get(j, ZERO) for i in states] for j in states}
        rows: list[list[Number]] = [[*gap[j], *[ZERO] * size, ZERO] for j in states]
        rows += [[*unit[j], *gap[j], self.start.get(j, ZERO)] for j in states]
        pivots: dict[int, int] = {}
        for column in range(2 * size):
            free = (i for i, row in enumerate(rows) if i not in pivots.values() and row[column] != 0)
            if (i := next(free, None)) is not None:
                pivots[column], pivot = i, [x / rows[i][column] for x in rows[i]]
                rows = [[x - row[column] * y for x, y in zip(row, pivot, strict=True)] for row in rows]
                rows[i] = pivot
        return {state: rows[pivots[column]][-1] for column, state in enumerate(states)}

    def approximate_w(self, t: int, step: Step) -> Number | None:
        """The weight of ASIS, if it has one: from the table, or else the ratio of the long-run laws."""
        if "weights" in self.source or step.action is None:
            weight = None if step.action is None else self.row("weights", t, step.state).get(step.action)
        else:
            above, below = (self.long_run(policy)[step.state] for policy in ("target", "behavior"))
            weight = above / below * step.ratio if below != 0 else None
        need(weight is not None or step.reward == 0, "ASIS has no weight for a reward", Beyond)
        return weight

    def q(self, t: int, horizon: int, state: str, action: str | None) -> Number:
        """The Q of DR at step t: the model's estimate, or else the true one. It is 0 where π is."""
        if t > horizon or action is None or self.row("target", t, state).get(action, ZERO) == 0:
            return ZERO
        if "q_estimate" in self.source:
            need(action in self.row("q_estimate", t, state), "an entry of Q is missing", Beyond)
            estimate: Number = self.row("q_estimate", t, state)[action]
            return estimate
        later, steps = self.true_v(t + 1, horizon), (s for s in self.steps("target", t) if s[:2] == (state, action))
        both = total(step.chance * (step.reward + self.discount * later[step.next]) for step in steps)
        found: Number = both / self.row("target", t, state)[action]
        return found

    def v(self, t: int, horizon: int, state: str) -> Number:
        """E_π Q, which is 0 after the horizon."""
        if "q_estimate" not in self.source or t > horizon:
            return self.true_v(t, horizon)[state]
        return total(pi * self.q(t, horizon, state, action) for action, pi in self.row("target", t, state).items())

    def true_v(self, t: int, horizon: int) -> Law:
        key = "V", horizon if self.question.varies else None
        layers: list[Law] = self.known.setdefault(key, [dict.fromkeys(self.states, ZERO)])  # By steps to go.
        while len(layers) <= horizon + 1 - t:
            layer: Law = dict.fromkeys(self.states, ZERO)
            for step in self.steps("target", horizon + 1 - len(layers)):
                layer[step.state] += step.chance * (step.reward + self.discount * layers[-1][step.next])
            layers.append(layer)
        return layers[horizon + 1 - t]

    def rule(self, kind: str, setting: Number, t: int, horizon: int, step: Step) -> tuple[Number, Number, Number]:
        """An estimator as (a, b, c). From W = 1 and X = 0, each step sets W, X = aW, bX + cW. The estimate is X."""
        gamma, rho, r = self.discount, min(step.ratio, setting) if kind == "CLIP" else step.ratio, step.reward
        if kind in ("IS", "PDIS", "CLIP", "ON"):  # ON is drawn under π, where `steps` gives the ratio 1.
            return gamma * rho, rho if kind == "IS" else ONE, rho * r
        if kind in ("SIS", "ASIS"):
            weight = self.w(t, step) if kind == "SIS" else self.approximate_w(t, step)
            return gamma, ONE, ZERO if weight is None else weight * r
        error = r - self.q(t, horizon, step.state, step.action)
        if kind == "DR":
            return gamma * rho, ONE, rho * error + self.v(t, horizon, step.state)
        first = self.v(1, horizon, step.state) if t == 1 else ZERO  # DRL, with its term w_t V_(t+1) counted at step t.
        return gamma, ONE, self.w(t, step) * (error + gamma * self.v(t + 1, horizon, step.next)) + first

    def recursion(self, kind: str, setting: Number, horizon: int) -> tuple[Number, Number]:
        """E[X] and E[X²], by following the means of W, X, W², WX and X² on each state.

        The true Q depends on the steps that are left, so DR runs backwards. That reverses each step and swaps a and b.
        """
        true_q = kind == "DR" and "q_estimate" not in self.source
        backward = true_q and not self.question.varies
        first: Law = dict.fromkeys(self.states, ONE) if backward else self.start
        key = kind, setting, horizon if kind == "DRL" or (true_q and not backward) else None
        layers = self.known.setdefault(key, [{state: (w, ZERO, w, ZERO, ZERO) for state, w in first.items()}])
        while len(layers) <= horizon:
            t = horizon + 1 - len(layers) if backward else len(layers)
            sums: dict[tuple[str, str], list[Number]] = defaultdict(lambda: [ZERO] * 9)
            for step in self.steps("target" if kind == "ON" else "behavior", t):
                if step.state in layers[-1]:
                    a, b, c = self.rule(kind, setting, t, horizon, step)
                    edge, a, b = ((step.next, step.state), b, a) if backward else ((step.state, step.next), a, b)
                    products = a, b, c, a * a, a * b, a * c, b * b, 2 * b * c, c * c
                    sums[edge] = [x + step.chance * y for x, y in zip(sums[edge], products, strict=True)]
            layer: dict[str, list[Number]] = {}
            for (state, following), (a, b, c, aa, ab, ac, bb, bc, cc) in sums.items():
                w, x, ww, wx, xx = layers[-1][state]
                moved = a * w, b * x + c * w, aa * ww, ab * wx + ac * ww, bb * xx + bc * wx + cc * ww
                layer[following] = [y + z for y, z in zip(layer.get(following, [ZERO] * 5), moved, strict=True)]
            layers.append(layer)
        weights = self.start if backward else dict.fromkeys(layers[horizon], ONE)
        mean, second = (total(weight * layers[horizon][s][i] for s, weight in weights.items()) for i in (1, 4))
        return mean, second

    def holds(self, text: str) -> bool:
        return all(RELATIONS[r](a, b) for a, r, b in Reader(text, self.values.__getitem__).comparisons())

    def is_at(self, point: Json) -> bool:
        """Whether a hint is meant for these parameters. None is meant for all."""
        return all(self.values[name] == read(text) for name, text in (point or {}).items())

    def estimator(self, name: str) -> tuple[str, Number]:
        """The kind and the setting, such as the 2 of SOPE:2."""
        kind, _, text = name.partition(":")
        kind, setting = kind.strip().upper(), read(text, self.values) if text else ZERO
        need(kind in BUILT_IN and bool(text) == (kind in ("SOPE", "TIS", "CLIP")), f"{name!a} is not known", Beyond)
        need(kind != "SOPE" or text.strip().isdecimal(), "the n of SOPE:n is not a whole number")
        return ("SIS" if kind == "SOPE" and setting == 0 else kind), setting

    def is_joint(self, name: str) -> bool:
        """Whether the estimator reads the n episodes together. Any other is averaged over them."""
        own = self.question.own.get(name)
        return self.estimator(name)[0] in SELF_NORMALIZED if own is None else own["joint"] is True

    @remembered
    def moments(self, name: str, horizon: int) -> tuple[Number, Number]:
        """The mean and the variance of the estimate from n episodes."""
        need(horizon <= MAX_HORIZON, TOO_LONG, Beyond)
        if name not in self.question.own and self.estimator(name)[0] in RECURSIVE:
            mean, second = self.recursion(*self.estimator(name), horizon)
        else:
            law = self.outcomes(name, horizon)
            mean, second = (total(chance * x**k for x, chance in law) for k in (1, 2))
        return mean, (second - mean * mean) / (1 if self.is_joint(name) else self.question.episodes)

    def quantity(self, function: str, name: str, horizon: int) -> Number:
        if function == "avar":
            return self.asymptotic_variance(name, horizon)
        mean, variance = self.moments(name, horizon)
        bias = mean - self.moments("ON", horizon)[0] if function in ("bias", "mse") else ZERO
        found: Number = {"mean": mean, "var": variance, "bias": bias, "mse": variance + bias * bias}[function]
        return found

    def comparisons(self, horizon: int | None) -> list[tuple[Any, str, Any]]:
        """The sides of each relation at a horizon. With None, each side is the `Order` of its sequence."""

        def name(word: str, estimator: str | None = None) -> Number | Order:
            function, estimator = ("mean", "ON") if word == "value" and estimator is None else (word.lower(), estimator)
            if estimator is not None:
                need(function in ("mean", "var", "bias", "mse", "avar"), f"{word!a} is not known", Beyond)
                return self.quantity(function, estimator, horizon) if horizon else order_of(self, function, estimator)
            if word == "T":
                return Fraction(horizon) if horizon else Order(2, "linear")
            if self.question.bound is None:
                return self.values[word]
            return self.term(word, horizon or 1) if horizon or word == "M_squared" else order_of_term(self, word)

        return Reader(self.question.conclusion, name).comparisons()

    @remembered
    def differences(self, horizon: int) -> list[Number]:
        return [left - right for left, _, right in self.comparisons(horizon)]

    # Part 2b. Estimators that are summed over paths.

    def episodes(
        self, policy: str, horizon: int, start: Key, update: Callable[[Key, int, Step], Key]
    ) -> dict[Key, Number]:
        """The law of a summary of the episode, which starts as ``start`` and becomes ``update(summary, t, step)``."""
        law: dict[tuple[str | None, Key], Number] = {(state, start): chance for state, chance in self.start.items()}
        for t in range(1, horizon + 1):
            before, law = law, defaultdict(Fraction)
            for (state, summary), chance in before.items():
                for step in (step for step in self.steps(policy, t) if step.state == state):
                    law[step.next if t < horizon else None, update(summary, t, step)] += chance * step.chance
                need(len(law) <= MAX_OUTCOMES, "there are too many paths to sum over", Beyond)
        return {summary: chance for (_, summary), chance in law.items()}

    def terms(self, kind: str, horizon: int) -> dict[tuple[tuple[Number, Number], ...], Number]:
        """The law of the pairs (weight, value) of WPDIS or WDR, or else of the one pair (ρ_1...ρ_T, G)."""

        def update(pairs: tuple[tuple[Number, Number], ...], t: int, step: Step) -> tuple[tuple[Number, Number], ...]:
            (before, earned), gamma = pairs[-1], self.discount ** (t - 1)
            if kind == "WDR":
                q, v = self.q(t, horizon, step.state, step.action), self.v(t, horizon, step.state)
                return *pairs, (before, gamma * v), (before * step.ratio, gamma * (step.reward - q))
            if kind == "WPDIS":
                return *pairs, (before * step.ratio, gamma * step.reward)
            return ((before * step.ratio, earned + gamma * step.reward),)

        return self.episodes("behavior", horizon, ((ONE, ZERO),), update)

    def outcomes(self, name: str, horizon: int) -> list[tuple[Number, Number]]:
        """The values of an estimator that has no `rule`, with their probabilities."""
        size = self.question.episodes if self.is_joint(name) else 1
        if name in self.question.own:
            return self.listed(self.question.own[name], horizon, size)
        kind, setting = self.estimator(name)
        if kind in SELF_NORMALIZED:
            return [(self_normalized(sample), chance) for sample, chance in samples(self.terms(kind, horizon), size)]
        if kind == "SOPE":

            def update(summary: Windows, t: int, step: Step) -> Windows:
                windows = [*(weight * step.ratio for weight in summary[0]), self.w(t, step)]  # w_j ρ_(j+1)...ρ_t
                earned = summary[1] + self.discount ** (t - 1) * windows[0] * step.reward
                return tuple(windows[1:] if t > setting else windows), earned

            start: Windows = (), ZERO
            return [(x, chance) for (_, x), chance in self.episodes("behavior", horizon, start, update).items()]
        law = [(rho, g, chance) for ((rho, g),), chance in self.terms(kind, horizon).items()]
        if kind == "TIS":
            return [(min(rho, setting) * g, chance) for rho, g, chance in law]
        returns = list(dict.fromkeys(g for _, g, _ in law))
        need(len(returns) * len(law) <= 20 * MAX_OUTCOMES, "there are too many returns to compare", Beyond)
        classes = {g: [(rho, chance) for rho, other, chance in law if other == g] for g in returns}
        means = {g: total(rho * p for rho, p in same) / total(p for _, p in same) for g, same in classes.items()}
        return [(means[g] * g, chance) for _, g, chance in law]

    def listed(self, own: Json, horizon: int, size: int) -> list[tuple[Number, Number]]:
        """The same for an estimator that the certificate defines, by its value on each sample of ``size`` paths."""

        def update(path: tuple[str | Number, ...], t: int, step: Step) -> tuple[str | Number, ...]:
            return (path or (step.state,)) + (() if step.action is None else (step.action, step.reward, step.next))

        tables = (one for one in own["tables"] if whole(one["horizon"]) == horizon and self.is_at(one["at"]))
        tables = (one for one in tables if all(map(self.holds, one["where"])))
        values: dict[Hashable, Number] = {}
        try:
            for row in next(tables, {"rows": []})["rows"]:
                paths = (
                    tuple(read(x, self.values) if i % 3 == 2 else x for i, x in enumerate(p)) for p in row["paths"]
                )
                key, value = frozenset(Counter(paths).items()), read(row["value"], self.values)
                need(values.setdefault(key, value) == value, "an estimator has two values on one path", Beyond)
            need(own["policy"] in ("target", "behavior"), "an estimator names an unknown policy")
            empty: tuple[str | Number, ...] = ()
            law = self.episodes(own["policy"], horizon, empty, update)
            return [(values[frozenset(sample.items())], chance) for sample, chance in samples(law, size)]
        except (Undefined, KeyError):
            raise Beyond(f"an estimator of the user's own lacks a value at T = {horizon}") from None

    def asymptotic_variance(self, name: str, horizon: int) -> Number:
        """The limit of n Var. For a sum of terms Σwx/Σw it is E[(Σ w (x - c) / E[w])²], where c = E[wx] / E[w]."""
        if not self.is_joint(name):
            return self.quantity("var", name, horizon) * self.question.episodes
        need(name not in self.question.own, f"{name!a} is defined for one n only", Beyond)
        law = self.terms(self.estimator(name)[0], horizon)
        influence: list[Number] = [ZERO] * len(law)
        for term in zip(*law, strict=True):
            mass, mean = (total(p * w * x**k for (w, x), p in zip(term, law.values(), strict=True)) for k in (0, 1))
            if mass != 0:
                influence = [y + w * (x - mean / mass) / mass for y, (w, x) in zip(influence, term, strict=True)]
        return total(p * y * y for y, p in zip(influence, law.values(), strict=True))

    # Part 2c. The named bounds.

    def taken(self, last: int | None) -> list[list[Step]]:
        """The behavior's transitions from each state that it reaches, other than terminal ones."""
        places = (place for place in self.reached("behavior", last) if place[1] not in self.terminal)
        return [[step for step in self.steps("behavior", t) if step.state == state] for t, state in places]

    def largest_ratio(self) -> Number:
        return max((step.ratio for row in self.taken(None) for step in row), default=ONE)

    def term(self, name: str, horizon: int) -> Number:
        """The quantities in the named bounds."""
        gamma, steps = self.discount, range(1, horizon + 1)
        if name == "M_squared":
            return max((total(s.chance * s.ratio**2 for s in row) for row in self.taken(None)), default=ONE)
        if name == "squared_rewards":
            u = self.largest_ratio()
            return total(u ** (2 * t) * gamma ** (2 * t - 2) * self.at_step("r", t) for t in steps)
        if name == "excess_weights":
            return total(gamma ** (t - 1) * (self.at_step("w", t) - 1) for t in steps)
        if name == "repaired_weights":
            return total(gamma ** (2 * t - 2) * (self.at_step("w", t) - ONE / 2) for t in steps)
        need(name == "epsilon", f"{name!a} is not known")
        error: Number = max(self.at_step("error", t) for t in steps)
        return error

    @remembered
    def at_step(self, name: str, t: int) -> Number:
        """The mean square under μ of r_t, of w_t, or of the error in the weight of ASIS where it has one."""

        def error(step: Step) -> Number:
            return ZERO if (weight := self.approximate_w(t, step)) is None else weight - self.w(t, step)

        value = {"r": lambda step: step.reward, "w": lambda step: self.w(t, step), "error": error}[name]
        return total(self.push(self.law("behavior", t), "behavior", t, lambda step: value(step) ** 2).values())

    def meets(self, hypothesis: str, last: int | None) -> bool:
        """Whether a hypothesis holds on what can happen by step ``last``, or ever."""
        if hypothesis == "coverage":
            rows = [(self.row("target", t, s), self.row("behavior", t, s)) for t, s in self.reached("target", last)]
            return all(mu.get(action, ZERO) != 0 or pi[action] == 0 for pi, mu in rows for action in pi)
        if hypothesis in ("nonnegative-rewards", "bounded-rewards"):
            rewards = (step.reward for row in self.taken(last) for step in row)
            return all(r >= 0 if hypothesis == "nonnegative-rewards" else -1 <= r <= 1 for r in rewards)
        if hypothesis == "weight-covariances":
            return all(covariance >= 0 for *_, covariance in self.weight_covariances(whole(last)))
        if hypothesis == "term-covariances":
            return all(first >= second for *_, first, second in self.term_covariances(whole(last)))
        if hypothesis == "weights":  # Where there are none, the verdict is left open.
            return bool([self.at_step("error", t) for t in range(1, self.last + 1)])
        if hypothesis == "bounded-weights" and not self.question.varies:
            late = self.law("behavior", len(self.states) + 1)  # Only a cycle keeps a transient state so long.
            need(all(self.long_run("behavior")[s] != 0 for s in late), "a transient state lies on a cycle", Beyond)
        return not self.question.varies  # That is also the hypothesis "stationary".

    def products(self, law: Law, steps: range, factor: Callable[[int, Step], Number]) -> list[Number]:
        """For each k in ``steps``, the mean under μ of the product of ``factor(j, step j)`` over the steps j <= k."""
        laws = [law]
        for j in steps:
            laws.append(self.push(laws[-1], "behavior", j, partial(factor, j)))
        return [total(one.values()) for one in laws[1:]]

    def weight_covariances(self, horizon: int) -> Iterator[tuple[int, str, int, int, Number]]:
        """For each reachable step and state as the start, t and k >= t: Cov(ρ_(1:k), r_t ρ_(1:k))."""
        for first, state in self.reached("behavior", horizon if self.question.varies else None):
            steps = range(first, horizon + 1)
            weight = self.products({state: ONE}, steps, partial(rewarded, 1, 0))
            for t in steps if state not in self.terminal else ():
                both, alone = (self.products({state: ONE}, steps, partial(rewarded, n, t)) for n in (2, 1))
                for k in range(t - first, len(steps)):
                    yield first, state, t - first + 1, k + 1, both[k] - weight[k] * alone[k]

    def term_covariances(self, horizon: int) -> Iterator[tuple[int, int, Number, Number]]:
        """For each t and k >= t: Cov(ρ_(1:t) r_t, ρ_(1:k) r_k) and Cov(w_t r_t, w_k r_k)."""

        @cache
        def mean(marginal: bool, *terms: int) -> Number:
            def factor(j: int, step: Step) -> Number:
                weight = self.w(j, step) ** terms.count(j) if marginal else step.ratio ** sum(j <= t for t in terms)
                return weight * step.reward ** terms.count(j)

            return self.products(self.start, range(1, max(terms) + 1), factor)[-1]

        for t, k in combinations_with_replacement(range(1, horizon + 1), 2):
            first, second = (mean(w, t, k) - mean(w, t) * mean(w, k) for w in (False, True))
            yield t, k, first, second


def distribution(row: dict[Key, Number]) -> dict[Key, Number]:
    need(all(x >= 0 for x in row.values()) and total(row.values()) == 1, "a row is not a distribution", Excluded)
    return row


def rewarded(exponent: int, t: int, j: int, step: Step) -> Number:
    return step.ratio**exponent * (step.reward if j == t else ONE)


def samples(law: Mapping[Key, Number], n: int) -> Iterator[tuple[Counter[Key], Number]]:
    """Each multiset of n independent draws, with its probability."""
    need(n <= 1_000 and comb(len(law) + n - 1, n) <= MAX_OUTCOMES, "there are too many samples to sum over", Beyond)
    for sample in map(Counter, combinations_with_replacement(law, n)):
        yield sample, prod((law[x] ** k / factorial(k) for x, k in sample.items()), start=Fraction(factorial(n)))


def self_normalized(sample: Counter[tuple[tuple[Number, Number], ...]]) -> Number:
    """The sum over the terms of Σwx / Σw, where 0/0 is 0."""
    estimate: Number = ZERO
    for term in zip(*sample, strict=True):
        below, above = (total(n * w * x**k for (w, x), n in zip(term, sample.values(), strict=True)) for k in (0, 1))
        estimate += above / below if below != 0 else ZERO
    return estimate


# Part 3. Every horizon. The difference f(T) of two sides obeys a linear recurrence, whose order we bound. A hint that
# fits as many terms as the two orders add up to then fits for ever.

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

    __radd__ = __sub__ = __rsub__ = __add__
    __rmul__ = __mul__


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


def phases(model: Model, marginal: bool) -> int:
    """The number of states of a chain on which each step's rule is the same at all times."""
    size = len(model.reached("behavior", None))
    laws = ((model.law("target", t), model.law("behavior", t)) for t in range(1, 2 * len(model.states) + 1))
    if not marginal or all(frozenset(pi.items()) == frozenset(mu.items()) for pi, mu in laws):
        return size  # Laws that agree for that long always do, and then w_t is ρ_t.
    seen: dict[Hashable, int] = {}
    for t in range(1, 4 * len(model.states) + 2):
        if (both := tuple(frozenset(model.law(policy, t).items()) for policy in ("target", "behavior"))) in seen:
            return sum(seen.values())
        seen[both] = len(model.law("behavior", t))
    raise Beyond("the marginal ratios w_t do not repeat")


def order_of(model: Model, function: str, name: str) -> Order:
    """From the number of quantities that `Model.recursion` follows."""
    need(not model.question.varies and not model.question.tables_vary, "the model depends on the step", Beyond)
    kind = "" if name in model.question.own else model.estimator(name)[0]
    need(kind in RECURSIVE, f"it has no recurrence for {name}", Beyond)
    size = len(model.reached("target", None)) if kind == "ON" else phases(model, kind in ("SIS", "DRL"))
    if kind == "DRL" or (kind == "DR" and "q_estimate" not in model.source):
        mean = Order(1 + len(model.states) + size)  # Backwards: 1, V and E[X]; then their products, and E[X²].
        variance = mean**2 + Order(size)
    else:  # If b = 1, the means of X and X² are needed only as sums over the states.
        mean, second = (Order(2 * size), Order(3 * size)) if kind == "IS" else (Order(size + 1), Order(2 * size + 1))
        variance = second + mean**2
    if function in ("mean", "var", "avar"):
        return mean if function == "mean" else variance
    bias = mean + order_of(model, "mean", "ON")
    return bias if function == "bias" else variance + bias**2


def order_of_term(model: Model, name: str) -> Order:
    """The sums in the named bounds follow the behavior's law, the sum so far, and a power of γ."""
    need(name != "epsilon" and not model.question.varies, NOT_RECURRENT, Beyond)
    return Order(phases(model, name != "squared_rewards") + 2)


def order_of_relation(model: Model, index: int) -> tuple[str, int]:
    left, relation, right = model.comparisons(None)[index]
    return relation, (Order(1) + left + right).size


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
    """Whether the hint shows that g(k) has this relation to 0 for all k.

    If h = (E - λ)g is never negative, λ >= 0 and g(0) >= 0, then g(k + 1) = λ g(k) + h(k) is never negative either.
    """
    factors, firsts, rest = peeling(model, hint, -1 if "<" in relation else 1, order)
    if rest[0].radicand < 0 or any(x.signed() != 0 for x in rest + firsts * (relation == "==")):
        return False
    positive = False
    for factor, first in zip(factors[::-1], firsts[::-1], strict=True):
        if factor.signed() < 0 or first.signed() < 0:
            return False
        positive = relation in ("<", ">") and first.signed() > 0 and (positive or factor.signed() > 0)
    return positive or relation in ("<=", "==", ">=")


def closed_form(form: Json) -> list[tuple[list[Fraction], list[list[Fraction]]]]:
    """Polynomials S and C_j, which stand for the sum over each S and all its roots z of Σ_j C_j(z) k^j z^k."""
    need(all(one["coefficients"] for one in form), "a root of a closed form has no coefficient")
    return [(list(map(read, one["polynomial"])), [list(map(read, C)) for C in one["coefficients"]]) for one in form]


def check_closed_form(form: Json, term: Callable[[int], Number], order: int) -> None:
    parts = closed_form(form)
    length = order + sum((len(S) - 1) * len(Cs) for S, Cs in parts)
    sums = [power_sums(S, length + max(map(len, Cs))) for S, Cs in parts]
    for k in range(length):
        pieces = zip(parts, sums, strict=True)
        value = total(c * k**j * p[k + i] for (_, Cs), p in pieces for j, C in enumerate(Cs) for i, c in enumerate(C))
        need(term(k) == value, "a closed form does not agree with the recursion")


def dominance(form: Json, start: int) -> tuple[Fraction, Fraction, int, Fraction]:
    """Shows that the term c k^d z^k of a closed form's first root and last C_j outweighs the rest for all k >= start.

    Returns a bound on c that has its sign, the centre of z, d, and a bound on the rest divided by k^d z^k.
    """
    sizes = []
    for (S, Cs), one in zip(closed_form(form), form, strict=True):
        discs = [[read(x) for x in disc] for disc in one["discs"]]
        check_discs(S, discs)
        for x, y, radius, modulus in discs:
            for j, C in reversed(list(enumerate(Cs))):
                error = sum(abs(c) * ((modulus + radius) ** i - modulus**i) for i, c in enumerate(C))
                sizes.append((j, modulus + radius, *complex_value(C, x, y), error))
    if not sizes:
        return ZERO, ZERO, 0, ZERO
    x, y, radius, _ = map(read, form[0]["discs"][0])
    need(y == 0 and x > radius, "the dominant root is not shown to be positive")
    (degree, _, leading, _, margin), rest = sizes[0], 0 * x
    for index, (j, bound, real, imaginary, error) in enumerate(sizes[1:], 1):
        rate, size = bound / (x - radius), abs(real) + abs(imaginary) + error
        if index <= degree:  # The dominant root's other terms do harm only if they have the other sign.
            rate, size = ONE, max(error - (real if leading > 0 else -real), ZERO)
        need(rate * Fraction(start + 1, start) ** max(j - degree, 0) <= 1, "a term gains on the dominant one")
        rest += size * Fraction(start) ** (j - degree) * power(rate, Fraction(start))
    need(abs(leading) - margin > rest, "the dominant term does not outweigh the rest")
    return leading - margin if leading > 0 else leading + margin, x, degree, rest


def power_sums(monic: Sequence[Fraction], length: int) -> list[Fraction]:
    """The sums of the k-th powers of the roots, by Newton's identities. Coefficients start at the constant."""
    degree = len(monic) - 1
    need(degree > 0 and monic[-1] == 1, "a polynomial of a closed form is not monic")
    sums = [Fraction(degree)]
    for k in range(1, length):
        sums.append(ZERO - sum(monic[-1 - i] * (sums[k - i] if i < k else k) for i in range(1, min(k, degree) + 1)))
    return sums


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


def progression(model: Model, hint: Json, k: int) -> Number:
    """g(k) = f(first + k step), which is what a hint is about."""
    difference: Number = model.differences(whole(hint["first"]) + k * whole(hint["step"]))[hint["relation"]]
    return difference


def covering(model: Model, index: int) -> list[Json]:
    """Hints, one for each residue of T, by which relation number ``index`` holds for ever; none if it fails."""
    relation, order = order_of_relation(model, index)
    found: dict[int, dict[int, Json]] = defaultdict(dict)
    for hint in model.question.argument.get("tails", []):
        step, term = whole(hint["step"]), partial(progression, model, hint)
        residue = whole(hint["first"]) % step
        if whole(hint["relation"], 0) != index or residue in found[step] or not model.is_at(hint["at"]):
            continue
        if "closed_form" in hint:
            check_closed_form(hint["closed_form"], term, order)
            if not RELATIONS[relation](dominance(hint["closed_form"], whole(hint["start"]))[0], 0):
                return []
            found[step][residue] = hint
        else:
            with suppress(Undefined):
                found[step] |= {residue: hint} if peels(model, hint, order, relation) else {}
        if len(found[step]) == step:
            return list(found[step].values())
    raise Beyond("no argument in the certificate covers every horizon")


def threshold(hint: Json) -> int:
    """The first horizon that a hint covers."""
    return whole(hint["first"]) + whole(hint["step"]) * (whole(hint["start"]) if "closed_form" in hint else 0)


# Part 4. Parameters. A `Formula` is a rational function that answers comparisons as it would at one place, and notes
# each. A run therefore holds wherever all its comparisons come out the same.


@dataclass(frozen=True)
class Polynomial:
    """Integer coefficients in one variable, from the constant up. Its methods are named as SymPy's are, for several."""

    terms: tuple[int, ...]

    @property
    def is_ground(self) -> bool:
        return len(self.terms) < 2

    @property
    def LC(self) -> int:
        return self.terms[-1] if self.terms else 0

    def __add__(self, other: Polynomial) -> Polynomial:
        terms = [a + b for a, b in zip_longest(self.terms, other.terms, fillvalue=0)]
        while terms and not terms[-1]:
            terms.pop()
        return Polynomial(tuple(terms))

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        factor = (other,) if isinstance(other, int) else other.terms
        terms = [0] * (len(self.terms) + len(factor))
        for i, a in enumerate(self.terms):
            for j, b in enumerate(factor if a else (), i):
                terms[j] += a * b
        return Polynomial(()) + Polynomial(tuple(terms))

    def at(self, above: Any, below: Any = 1, unit: Any = 1) -> Any:
        """Its value at above/below, times below^degree."""
        value = unit * 0
        for c in reversed(self.terms):
            value, unit = value * above + unit * c, unit * below
        return value

    def over(self, divisor: Polynomial) -> Polynomial | None:
        rest, quotient = list(self.terms), []
        for shift in range(len(rest) - len(divisor.terms), -1, -1):
            quotient.append(rest[shift + len(divisor.terms) - 1] // divisor.LC)
            for i, c in enumerate(divisor.terms, shift):
                rest[i] -= quotient[-1] * c
        return None if any(rest) else Polynomial(tuple(quotient[::-1]))

    def cofactors(self, other: Polynomial) -> tuple[Polynomial, Polynomial, Polynomial]:
        """The greatest common divisor and both quotients. It is read from the digits of a gcd of two large values."""
        if self == other:
            return self, UNITY, UNITY
        base = 2 * min(max(map(abs, one.terms)) for one in (self, other)) + 3
        while True:
            value, digits = 1 if self.is_ground or other.is_ground else gcd(self.at(base), other.at(base)), []
            while value:
                digits.append((value + base // 2) % base - base // 2)
                value = (value - digits[-1]) // base
            content = gcd(*digits)
            common = Polynomial(tuple(digit // content for digit in digits)) * gcd(*self.terms, *other.terms)
            if (first := self.over(common)) and (second := other.over(common)):
                return common, first, second
            base *= base

    def variations(self, low: Fraction, high: Fraction) -> int:
        """At least the number of roots strictly between, and equal to it if it is 0 or 1: Descartes' rule of signs."""
        below = low.denominator * high.denominator
        above = Polynomial((int(low * below), int(high * below)))
        signs = [c > 0 for c in self.at(above, Polynomial((below, below)), UNITY).terms if c]
        return sum(a != b for a, b in pairwise(signs))


UNITY, VARIABLE = Polynomial((1,)), Polynomial((0, 1))


@dataclass
class Root:
    """The one root between ``low`` and ``high`` of a polynomial with no repeated root. Neither end is a root."""

    polynomial: Polynomial
    low: Fraction
    high: Fraction

    def narrow(self) -> None:
        middle = (self.low + self.high) / 2
        side = sign_at(self.polynomial, middle) * sign_at(self.polynomial, self.high)
        around = (self.low + middle) / 2, (self.high + middle) / 2
        self.low, self.high = {-1: (middle, self.high), 1: (self.low, middle), 0: around}[side]


Point: TypeAlias = Fraction | Root


def sign_at(polynomial: Polynomial, point: Point) -> int:
    if isinstance(point, Fraction):
        value = polynomial.at(point.numerator, point.denominator)
        return int(value > 0) - int(value < 0)
    if polynomial.variations(point.low, point.high):
        common = polynomial.cofactors(point.polynomial)[0]
        if sign_at(common, point.low) != sign_at(common, point.high):
            return 0
        while polynomial.variations(point.low, point.high):
            point.narrow()
    return sign_at(polynomial, (point.low + point.high) / 2)


def compare(a: Point, b: Point) -> int:
    """The sign of a - b."""
    if isinstance(b, Fraction):
        return sign_at(Polynomial((-b.numerator, b.denominator)), a)
    if compare(a, b.low) <= 0 or compare(a, b.high) >= 0:
        return 1 if compare(a, b.low) > 0 else -1
    return sign_at(b.polynomial, a) * sign_at(b.polynomial, b.high)


@lru_cache(10_000)
def roots(polynomial: Polynomial, low: Fraction | None = None, high: Fraction | None = None) -> list[Point]:
    """The distinct real roots strictly between the ends, in order. Small fractions are recognized as such."""
    if polynomial.is_ground:
        return []
    bound = Fraction(2 + max(map(abs, polynomial.terms)) // abs(polynomial.LC))  # Cauchy's
    low, high = -bound if low is None else low, bound if high is None else high
    if low >= high or not polynomial.variations(low, high):
        return []
    simple = polynomial.cofactors(Polynomial(tuple(i * c for i, c in enumerate(polynomial.terms))[1:]))[1]
    found: list[Point] = []
    pending = [(low, high)]
    while pending:
        low, high = pending.pop()
        if (number := simple.variations(low, high)) == 1 and sign_at(simple, low) and sign_at(simple, high):
            root = Root(simple, low, high)
            while (root.high - root.low) * 2**42 > 1:
                root.narrow()
            near = root.low.limit_denominator(2**20)
            found.append(near if root.low < near < root.high and not sign_at(simple, near) else root)
        elif number:
            middle = (low + high) / 2
            pending += (low, middle), (middle, high)
            found += [] if sign_at(simple, middle) else [middle]
    return sorted(found, key=cmp_to_key(compare))


def between(low: Point | None, high: Point | None) -> Fraction:
    """A short fraction strictly between two points. None is infinite."""
    scale = 1
    while True:
        above, below = low.high if isinstance(low, Root) else low, high.low if isinstance(high, Root) else high
        if above is None:
            return ZERO if below is None else Fraction(floor(below) - 1)
        found, scale = Fraction(floor(above * scale) + 1, scale), 2 * scale
        if below is None or found < below:
            return found
        for end in (low, high):
            if isinstance(end, Root) and (end.high - end.low) * scale > 1:
                end.narrow()


class Place:
    """``sign`` gives a polynomial's sign here, and ``asked`` has the outcome of each comparison with 0 so far."""

    def __init__(self, sign: Callable[[Part], int], unit: Part) -> None:
        self.sign, self.unit = cache(sign), unit
        self.asked: dict[tuple[Part, Part, str], bool] = {}


@lru_cache(100_000)  # Runs at different places repeat most of their arithmetic.
def combined(add: bool, a: Part, b: Part, c: Part, d: Part) -> tuple[Part, Part]:
    """a/b + c/d or a/b * c/d, in lowest terms."""
    if add:
        common, only_b, only_d = b.cofactors(d)
        top = a * only_d + c * only_b
        top, common = top.cofactors(common)[1:] if top.LC else (top, common)
        bottom = common * only_b * only_d
    else:
        (a, d), (c, b) = a.cofactors(d)[1:], c.cofactors(b)[1:]
        top, bottom = a * c, b * d
    return (top, bottom) if bottom.LC > 0 else (top * -1, bottom * -1)


class Formula:
    """top/bottom. Only what is not 0 at the place is ever divided by, so ``bottom`` is not 0 there."""

    def __init__(self, top: Part, bottom: Part, place: Place) -> None:
        self.top, self.bottom, self.place = top, bottom, place

    def combine(self, add: bool, other: Number | int) -> Number:
        if isinstance(other, Formula):
            top, bottom = combined(add, self.top, self.bottom, other.top, other.bottom)
        elif isinstance(other, Fraction | int):
            if other == 0:
                return self if add else ZERO
            unit = self.place.unit
            top, bottom = combined(add, self.top, self.bottom, unit * other.numerator, unit * other.denominator)
        else:
            return NotImplemented
        if not top.LC or (top.is_ground and bottom.is_ground):
            return Fraction(int(top.LC), int(bottom.LC))
        return Formula(top, bottom, self.place)

    def test(self, relation: str, other: Number | int) -> bool:
        if not isinstance(other, Formula | Fraction | int):
            return False  # A dictionary may compare keys of different kinds.
        if not isinstance(gap := self - other, Formula):
            return RELATIONS[relation](gap, 0)
        outcome = RELATIONS[relation](self.place.sign(gap.top) * self.place.sign(gap.bottom), 0)
        return self.place.asked.setdefault((gap.top, gap.bottom, relation), outcome)

    def __pow__(self, k: int) -> Number:
        if k < 0:
            need(self != 0, "it divides by zero", ZeroDivisionError)
            return Formula(self.bottom, self.top, self.place) ** -k
        return ONE if k == 0 else (self * self if k > 1 else ONE) ** (k // 2) * (self if k % 2 else ONE)

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number | int) -> Number:
        return self + other * -1

    def __rsub__(self, other: Number | int) -> Number:
        return -self + other

    def __truediv__(self, other: Number | int) -> Number:
        return self * (ONE * other) ** -1

    def __rtruediv__(self, other: Number | int) -> Number:
        return self**-1 * other

    def __hash__(self) -> int:
        return hash((self.top, self.bottom))

    __add__ = __radd__ = partialmethod(combine, True)
    __mul__ = __rmul__ = partialmethod(combine, False)
    __lt__, __le__, __gt__ = partialmethod(test, "<"), partialmethod(test, "<="), partialmethod(test, ">")
    __ge__, __ne__, __bool__ = partialmethod(test, ">="), partialmethod(test, "!="), partialmethod(test, "!=", 0)
    __eq__ = partialmethod(test, "==")


def variable_at(point: Point) -> Formula:
    return Formula(VARIABLE, UNITY, Place(lambda polynomial: sign_at(polynomial, point), UNITY))


def value_at(point: Point) -> Number:
    return point if isinstance(point, Fraction) else variable_at(point)


def algebraic(text: Json) -> Point:
    """A fraction, a + b*sqrt(c), or CRootOf(polynomial in x, k), which is the real root that has k below it."""
    x, radicands = variable_at(ONE), []
    if match := re.fullmatch(r"CRootOf\(([^(),]+), *([0-9]+)\)", str(text)):
        polynomial = read(match[1], {"x": x}).top
        slope = Polynomial(tuple(i * c for i, c in enumerate(polynomial.terms))[1:])
        need(polynomial.cofactors(slope)[0].is_ground, "a polynomial of an algebraic number has a repeated root")
        return roots(polynomial)[int(match[2])]

    def root(word: str, argument: str) -> Formula:
        radicands.append(read(argument))
        need(word == "sqrt" and len(radicands) == 1 and radicands[0] > 0, f"{text!a:.40} cannot be read", Beyond)
        return x

    if isinstance(value := read(text, root), Fraction):
        return value
    need(len(value.top.terms) == 2 and value.bottom.is_ground, f"{text!a:.40} is not linear")
    a, b = (Fraction(c, value.bottom.LC) for c in value.top.terms)
    square: Any = (x - a) ** 2 - b * b * radicands[0]
    return roots(square.top)[b > 0]


# Part 5. The certificate.

KEYS = {"kind", "format", "model", "statement", "horizons", "digest", "verdict", "witness", "horizon", "region"}
KEYS |= {"values"}
NEWER_KEYS = {"episodes", "assumptions", "hypotheses", "gradient", "estimators", "proved_region", "refuted_region"}
NEWER_KEYS |= {"argument", "argument_digest"}
Outcome: TypeAlias = bool | Excluded | Beyond | Rejected


class Cell(NamedTuple):
    """An open interval with a point inside it, or else one point."""

    point: Point
    outcome: Outcome
    is_open: bool


class Question:
    """What a certificate asks: whether a conclusion holds at some horizons, wherever there is a model to judge."""

    def __init__(self, certificate: Json) -> None:
        need(certificate["kind"] == "cisexact certificate", "it is not a certificate")
        self.format, self.model, self.certificate = whole(certificate["format"]), certificate["model"], certificate
        need(self.format <= 2 and set(self.model) <= MODEL_KEYS, "its format or a key of its model is not known")
        keys = KEYS if self.format == 1 else KEYS | NEWER_KEYS
        for key in sorted(keys ^ set(certificate)):
            raise Rejected(f"{key} {'is missing' if key in keys else 'should not be there'}")
        self.proved = {"proved": True, "disproved": False}[certificate["verdict"]]
        need(not self.proved or certificate["witness"] is certificate["horizon"] is None, "a proof has a witness")
        self.episodes, self.argument = whole(certificate.get("episodes", 1)), certificate.get("argument", {})
        self.own, self.assumptions = certificate.get("estimators", {}), list(self.model.get("assume", []))
        need(certificate.get("assumptions", []) == self.assumptions, "the assumptions are not those of the model")
        for name in self.own:
            need(name.isidentifier() and name.upper() not in BUILT_IN, f"{name!a} cannot name a user's estimator")
        self.read_statement(certificate["statement"])
        self.read_horizons(certificate["horizons"])
        self.read_parameters(self.model.get("parameters", {}))
        rows = self.model["transitions"]
        is_plain = all(type(x) in (str, int) for row in rows for x in row.values())
        need(is_plain and type(self.model.get("terminal", [])) is list, "the model is not spelled plainly")
        self.laws_vary = uses_step([self.model["target"], self.model["behavior"], *(r["probability"] for r in rows)])
        self.varies = self.laws_vary or uses_step([row["reward"] for row in rows])
        self.tables_vary = uses_step([self.model.get("weights", {}), self.model.get("q_estimate", {})])

    def read_statement(self, text: str) -> None:
        name, _, dropped = text.partition(" without ")
        self.bound = name if name in BOUNDS else None
        self.conclusion, hypotheses = BOUNDS[name] if self.bound else (text, ())
        need(not (self.bound and dropped) or set(dropped.split(" and ")) <= set(hypotheses), "a hypothesis is unknown")
        self.hypotheses = [one for one in hypotheses if one not in dropped.split(" and ")]
        need(self.certificate.get("hypotheses", self.hypotheses) == self.hypotheses, "it misstates the hypotheses")
        is_plain = self.episodes == 1 and self.certificate.get("gradient") is None
        need(is_plain or not self.bound, "a named bound is about one episode, and no gradient")

    def read_horizons(self, text: str) -> None:
        """``onward`` means every horizon from the first on, and ``horizons`` then has those to compare directly."""
        self.onward = re.fullmatch(r"all|([1-9][0-9]*)\.\.", text)
        if self.onward:
            first = int(self.onward[1] or 1)
            spans = [[first, max(first, whole(self.argument.get("compared", 1)))]]
        else:
            need(re.fullmatch(r"[0-9]+(\.\.[0-9]+)?(,[0-9]+(\.\.[0-9]+)?)*", text), "the horizons cannot be read")
            spans = [[whole(int(end)) for end in part.split("..")] for part in text.split(",")]
        need(all(span[0] <= span[-1] for span in spans), "a range of horizons is empty")
        need(all(span[-1] <= MAX_HORIZON for span in spans), TOO_LONG, Beyond)
        self.horizons = sorted({horizon for span in spans for horizon in range(span[0], span[-1] + 1)})

    def read_parameters(self, parameters: Json) -> None:
        self.fixed: dict[str, Number] = {}
        self.free: dict[str, list[Fraction | None]] = {}
        self.ranges: list[str] = []
        for name, entry in sorted(parameters.items()):
            need(name.isidentifier() and tokens(name) == [name] and name not in ("t", "T"), "a name is not allowed")
            need(name != "value" or self.bound or name not in tokens(self.conclusion), "'value' has two meanings")
            text = entry if isinstance(entry, str) else entry["range"]
            low, high = (end.strip() for end in text[1:-1].split(","))
            need(text[0] in "([" and text[-1] in ")]", f"the range of {name} cannot be read")
            ends = [None if low == "-inf" else read(low), None if high == "inf" else read(high)]
            self.ranges += [] if ends[0] is None else [f"{name} {'>' if text[0] == '(' else '>='} {low}"]
            self.ranges += [] if ends[1] is None else [f"{name} {'<' if text[-1] == ')' else '<='} {high}"]
            if isinstance(entry, str):
                self.free[name] = ends
            else:
                self.fixed[name] = read(entry["default"])
        self.assumptions = self.ranges + self.assumptions

    def reach(self, model: Model) -> int | None:
        """The last step that the hypotheses are about, or None for all."""
        return None if self.onward or self.bound in ("theorem-1", "corollary-5") else model.last

    def applies(self, model: Model, horizon: int) -> None:
        """Raises `Excluded` unless the hypotheses hold. Those on covariances are about the horizon in hand."""
        for hypothesis in self.hypotheses:
            last = self.reach(model)
            if hypothesis.endswith("covariances"):
                last = horizon if self.format > 1 else model.last
            need(model.meets(hypothesis, last), f"the hypothesis {hypothesis} fails", Excluded)

    def true_at(self, model: Model, horizon: int) -> bool:
        """Whether the conclusion holds, or else a hypothesis fails. A statement is false where it divides by zero."""
        with suppress(Undefined):
            if all(RELATIONS[relation](left, right) for left, relation, right in model.comparisons(horizon)):
                return True
        try:
            self.applies(model, horizon)
        except Excluded:
            return True
        return False

    def judge(self, values: Mapping[str, Number], with_values: bool = False) -> Outcome:
        """Whether the statement is true at these parameters for every horizon that is asked for."""
        try:
            model = Model(self, self.fixed | dict(values), self.horizons[-1])
            self.applies(model, self.horizons[0])
            if with_values:
                self.check_values(model)
            if not (true := all(self.true_at(model, horizon) for horizon in self.horizons)) or not self.onward:
                return true
            need(not self.varies and not self.tables_vary, "the model depends on the step", Beyond)
            hints = [covering(model, index) for index in range(len(model.comparisons(None)))]
            if not all(hints):
                need(not any(one.endswith("covariances") for one in self.hypotheses), NOT_RECURRENT, Beyond)
                return False
            last = max(threshold(hint) for some in hints for hint in some)
            need(last <= MAX_HORIZON, TOO_LONG, Beyond)
            return all(self.true_at(model, horizon) for horizon in range(self.horizons[-1] + 1, last))
        except (Excluded, Beyond, Rejected) as outcome:
            return outcome
        except Undefined:
            return Rejected("a recorded value divides by zero")

    def check_values(self, model: Model) -> None:
        for index, given in enumerate(self.certificate["values"]):
            horizon = whole(given["horizon"])
            need(horizon >= self.horizons[0] if self.onward else horizon in self.horizons, "a value is out of range")
            moments = {name: model.moments(" ".join(tokens(name)), horizon) for name in given["estimators"]}
            sides = model.comparisons(horizon) if given["sides"] else []
            found = {
                "horizon": Fraction(horizon),
                "value": model.moments("ON", horizon)[0],
                "estimators": {name: {"mean": mean, "variance": spread} for name, (mean, spread) in moments.items()},
                "sides": [{"left": left, "right": right} for left, _, right in sides],
            }
            check_same(f"values[{index}]", given, found, model.values)

    def cells(self, cuts: Iterable[Point] = (), with_values: bool = False) -> list[Cell]:
        """The range of the one free parameter, cut into cells on each of which every comparison has one outcome."""
        ((name, (low, high)),) = self.free.items()

        def inside(point: Point, left: Point | None, right: Point | None) -> bool:
            return (left is None or compare(point, left) > 0) and (right is None or compare(point, right) < 0)

        found, cuts = [], list(cuts)
        points: list[Point] = [end for end in dict.fromkeys((low, high)) if end is not None]
        pending: list[tuple[Point | None, Point | None]] = [(low, high)] * (low is None or inside(low, None, high))
        while pending:
            left, right = pending.pop()
            x = variable_at(sample := between(left, right))
            outcome = self.judge({name: x}, with_values)
            changes = [root for key in x.place.asked for part in key[:2] for root in roots(part, low, high)] + cuts
            below = max((z for z in changes if inside(z, left, sample)), key=cmp_to_key(compare), default=None)
            above = min((z for z in changes if inside(z, sample, right)), key=cmp_to_key(compare), default=None)
            if any(compare(z, sample) == 0 for z in changes):
                points.append(sample)
                pending += (left, sample), (sample, right)
                continue
            found.append(Cell(sample, outcome, True))
            points += [z for z in (below, above) if z is not None]
            pending += [part for part, z in (((left, below), below), ((above, right), above)) if z is not None]
        found += [Cell(point, self.judge({name: value_at(point)}), False) for point in points]
        return sorted(found, key=lambda cell: cmp_to_key(compare)(cell.point))

    def smtlib(self, points: Iterable[Json]) -> str:
        """A problem that is unsatisfiable only if the statement is true for all values of several parameters.

        The run at each point gives conditions under which the statement is true, or claims nothing. The problem asks
        for parameters that meet none of these sets of conditions.
        """
        from sympy import ZZ, Symbol
        from sympy.polys.rings import ring

        field, *variables = ring([Symbol(f"x{i}") for i in range(len(self.free))], ZZ)
        lines = ["(set-logic QF_NRA)", *(f"(declare-fun x{i} () Real) ; {name!a}" for i, name in enumerate(self.free))]
        outcomes = []
        for point in [None, *points]:
            numbers = [read(point[name]) if point else ONE for name in self.free]
            place = Place(partial(sign_of_terms, numbers), field.one)
            values = {name: Formula(x, field.one, place) for name, x in zip(self.free, variables, strict=True)}
            if point is None:  # The ranges of the parameters.
                sides = (Reader(text, (self.fixed | values).__getitem__).comparisons()[0] for text in self.ranges)
                gaps = [(a - b, r) for a, r, b in sides if isinstance(a, Formula)]
                lines += [f"(assert {smt_atom(gap.top, gap.bottom, r, True)})" for gap, r in gaps]
                continue
            outcomes.append(self.judge(values))
            settle(outcomes[-1], True, f"at {point!a}")
            atoms = " ".join(smt_atom(*key, outcome) for key, outcome in place.asked.items())
            lines.append(f"(assert (not (and true true {atoms})))")
        self.judged = True in outcomes
        return "\n".join([*lines, "(check-sat)", ""])


def uses_step(entry: Json) -> bool:
    """Whether any of these entries or tables names t, or has a list of rows."""
    if isinstance(entry, dict):
        return any(isinstance(part, list) or uses_step(part) for part in entry.values())
    return any(map(uses_step, entry)) if isinstance(entry, list) else "t" in tokens(entry)


def sign_of_terms(point: Sequence[Fraction], polynomial: PolyElement) -> int:
    value = total(int(c) * prod(map(pow, point, powers), start=ONE) for powers, c in polynomial.terms())
    return int(value > 0) - int(value < 0)


def smt_atom(top: PolyElement, bottom: PolyElement, relation: str, outcome: bool) -> str:
    def term(powers: Sequence[int], c: int) -> str:
        factors = "".join(f" x{i}" * k for i, k in enumerate(powers))
        return f"(* {'1' if c > 0 else '(- 1)'} {Decimal(abs(int(c)))}{factors})"

    above, below = (f"(+ 0 {' '.join(term(*one) for one in sorted(part.terms()))})" for part in (top, bottom))
    atom = f"({ {'==': '=', '!=': 'distinct'}.get(relation, relation) } (* {above} {below}) 0)"
    return atom if outcome else f"(not {atom})"


def check_same(place: str, given: Json, found: object, names: Mapping[str, Number]) -> None:
    if isinstance(found, dict):
        for key in found | given:
            need(key in given, f"{place}.{key} is missing")
            need(key in found, f"{place}.{key} should not be there")
            check_same(f"{place}.{key}", given[key], found[key], names)
    elif isinstance(found, list):
        for index, pair in enumerate(zip(given, found, strict=True)):
            check_same(f"{place}[{index}]", *pair, names)
    else:
        need(read(given, names) == found, f"{place} is {given!a:.80}, and recomputing it gives {shown(found)}")


def settle(outcome: Outcome, claimed: bool, where: str) -> None:
    """Raises unless the outcome is the one claimed. A proof claims nothing where it is `Excluded`."""
    if isinstance(outcome, Beyond | Rejected):
        raise outcome
    need(claimed or not isinstance(outcome, Excluded), f"there is nothing to refute {where}: {outcome}")
    need(outcome is not (not claimed), f"the statement is {'false' if claimed else 'true'} {where}")


def check_witness(question: Question) -> bool:
    """Tests a counterexample, and returns whether the recorded values were those at it."""
    witness, horizon = question.certificate["witness"], question.certificate["horizon"]
    need(sorted(witness) == list(question.free), "the witness does not give each free parameter")
    point = {name: algebraic(text) for name, text in witness.items()}
    rational = all(isinstance(value, Fraction) for value in point.values())
    need(rational or len(point) == 1, "the witness has an irrational value among several", Beyond)
    values = {name: value_at(value) for name, value in point.items()}
    if horizon is None:
        settle(question.judge(values, not values), False, "at the witness")
        return not values
    need(whole(horizon) <= MAX_HORIZON, TOO_LONG, Beyond)
    asked = horizon >= question.horizons[0] if question.onward else horizon in question.horizons
    need(asked, "the counterexample's horizon is not one that was asked for")
    try:
        model = Model(question, question.fixed | values, max(horizon, question.horizons[-1]))
        question.applies(model, horizon)
    except Excluded as reason:
        raise Rejected(f"there is nothing to refute at the witness: {reason}") from None
    need(not question.true_at(model, horizon), "the statement is not false at the witness")
    if rational:
        question.check_values(Model(question, model.values, horizon))
    return rational


def check_line(question: Question, proved: bool, with_values: bool) -> None:
    """Tests the verdict and the regions over the range of the one free parameter."""
    regions = {}
    for key in ("region", "proved_region", "refuted_region"):
        if (region := question.certificate.get(key)) is not None:
            regions[key] = [
                [
                    (algebraic(part[end]), side, {True: 0, False: 1}[part[f"{end}_closed"]])
                    for end, side, infinite in (("lower", 1, "-oo"), ("upper", -1, "oo"))
                    if part[end] != infinite
                ]
                for part in region
            ]
    cuts = [point for region in regions.values() for part in region for point, _, _ in part]
    (name, (low, high)), *_ = question.free.items()
    for part in (part for region in regions.values() for part in region):
        for limit, side in ((low, 1), (high, -1)):
            within = limit is None or any(side * compare(end, limit) >= 0 for end, one, _ in part if one == side)
            need(within, "a region leaves the parameter's range")
    cells = question.cells(cuts, with_values)
    for point, outcome, _ in sorted(cells, key=lambda cell: isinstance(cell.outcome, Beyond)):
        where = f"at {name} = {shown(point)}" if isinstance(point, Fraction) else f"near {name} = {shown(point.low)}"
        holding = {
            key: any(all(side * compare(point, end) >= least for end, side, least in part) for part in region)
            for key, region in regions.items()
        }
        if proved or holding.get("region") or holding.get("proved_region"):
            settle(outcome, True, where)
        if isinstance(outcome, Excluded):
            need(not any(holding.values()), f"a region holds a point that cannot be judged, {where}: {outcome}")
        elif holding.get("refuted_region") or holding.get("region") is False:
            settle(outcome, False, where)
        elif isinstance(outcome, Rejected):
            raise outcome
    judged = [cell for cell in cells if isinstance(cell.outcome, bool)]
    need(judged or not proved, "there are no parameters at which the statement can be judged")
    need(not with_values or any(cell.is_open for cell in judged), "the recorded formulas hold on no interval", Beyond)


def check_parts(question: Question) -> str:
    certificate, free, proved = question.certificate, len(question.free), question.proved
    need(certificate.get("gradient") is None, "it does not differentiate estimators", Beyond)
    has_regions = any(certificate.get(key) is not None for key in ("region", "proved_region", "refuted_region"))
    need(free == 1 or not has_regions, "only one free parameter can have a region")
    with_values = (proved or not check_witness(question)) and bool(certificate["values"])
    if free == 1 and (proved or has_regions or with_values):
        check_line(question, proved, with_values)
        return "the real roots and the recurrences" if question.onward else "isolating the real roots"
    if not proved:
        need(not with_values, "it does not test formulas in several parameters", Beyond)
        return "computing the counterexample"
    if free > 1:
        need("smtlib" in question.argument, "a proof over several parameters needs a solver", Beyond)
        stated = question.smtlib(question.argument["points"])
        need(question.argument["smtlib"] == stated, "the SMT-LIB does not state the problem")
        need(question.judged, "no parameters are given at which the statement can be judged")
        raise Unsolved("the SMT-LIB states the right problem, but only a solver can show that it is unsatisfiable")
    outcome = question.judge({}, with_values)
    need(not isinstance(outcome, Excluded), f"there is nothing to judge: {outcome}")
    settle(outcome, True, "at a horizon that was asked for")
    return "the closed forms and their dominant roots" if question.onward else "computing the moments"


def check(certificate: Json) -> str:
    """Returns the method by which the certificate's argument holds. Otherwise raises `Rejected` or `Beyond`."""
    try:
        return check_parts(Question(certificate))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, Undefined, Excluded) as error:
        raise Rejected(f"it is damaged: {type(error).__name__}: {error!s:.80}") from error
    except RecursionError:
        raise Beyond("an expression is nested too deeply") from None
    finally:
        for function in (combined, roots, tokens):
            function.cache_clear()


def unambiguous(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    need(len(dict(pairs)) == len(pairs), "a key is given twice", ValueError)
    return dict(pairs)


def summary(certificate: Json) -> Iterator[str]:
    question = Question(certificate)
    yield f"Horizons: {certificate['horizons']}. Episodes: {question.episodes}."
    conditions = [text for text in question.assumptions if question.free.keys() & set(tokens(text))]
    yield from [f"Judged wherever {' and '.join([*conditions, 'there is a model'])}."] * bool(question.free)
    when = " at the last horizon" * (question.format == 1)
    yield from [f"Hypotheses{when}: {', '.join(question.hypotheses)}."] * bool(question.hypotheses)
    yield from (f"{name} is the estimator that the certificate defines, path by path." for name in question.own)
    for key, words in (("region", "True exactly"), ("proved_region", "True"), ("refuted_region", "False")):
        if (region := certificate.get(key)) is not None:
            parts = (f"{'(['[x['lower_closed']]}{x['lower']}, {x['upper']}{')]'[x['upper_closed']]}" for x in region)
            yield f"{words} for {min(question.free)} in {' or '.join(parts) or 'no interval'}."
    if not question.proved:
        place = certificate["witness"] | {"T": certificate["horizon"] or "some horizon"}
        yield f"Counterexample: {', '.join(f'{name} = {value}' for name, value in place.items())}."
    are_numbers = not question.free or (certificate["horizon"] and "(" not in str(certificate["witness"]))
    for one in certificate["values"][-1:] if are_numbers else ():  # A formula is not tested at single points.
        sides = (f"At T = {one['horizon']}, the sides are {x['left']} and {x['right']}." for x in one["sides"])
        yield from (line for line in sides if len(line) < 160)


def main(text: str | None = None) -> int:
    """Checks the certificate in the file that the command line names, or else the one in ``text``."""
    text = Path(sys.argv[1]).read_text("utf-8-sig") if sys.argv[1:] or text is None else text
    certificate = json.loads(text, object_pairs_hook=unambiguous)
    try:
        method = check(certificate)
    except (Rejected, Beyond) as reason:
        print(certificate["argument"]["smtlib"] if isinstance(reason, Unsolved) else "", end="")  # For a solver.
        print("Rejected:" if isinstance(reason, Rejected) else "Not checked:", reason, file=sys.stderr)
        return 1 if isinstance(reason, Rejected) else 3
    print(*(line.encode("ascii", "backslashreplace").decode() for line in summary(certificate)), sep="\n")
    truth = "true" if certificate["verdict"] == "proved" else "false"
    print(f"Checked, by {method}: {certificate['statement']!a} is {truth}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
