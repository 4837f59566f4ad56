"""Every step of a written proof needs the question as the checker reads it, and a way to write a sign."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from cisexact import checker
from cisexact.algebra.numbers.exact import Exact
from cisexact.render.exports.latex.notation import FUNCTIONS, Notation, math

BOUNDS = {
    "theorem-4-upper": "T^2 M^{2T} - v^2",
    "pdis-upper": r"T \sum_{t=1}^T U^{2t} \gamma^{2t-2} \mathrm{E}[r_t^2] - v^2",
    "theorem-6": r"T \sum_{t=1}^T \gamma^{t-1} (\mathrm{E}[w_t^2] - 1)",
    "theorem-6-repaired": r"T \sum_{t=1}^T \gamma^{2t-2} (\mathrm{E}[w_t^2] - \tfrac12)",
    "corollary-5": r"2\,\mathrm{Var}(\mathrm{SIS}) + 2 T^2 \varepsilon_T",
}
"""The right sides of the named bounds, where a statement could not spell them."""

_RESTS_ON = {"bias": ("mean", "bias"), "mse": ("mean", "bias", "var", "mse")}


@dataclass(frozen=True)
class ProofSubject:
    """``sign_of`` gives a formula as a product, and words for its sign. Without it formulas stand alone."""

    question: checker.Question
    notation: Notation
    sign_of: Callable[[Exact], tuple[str, str]] | None = None

    @property
    def quantities(self) -> list[tuple[str, str]]:
        """The function and the estimator of each moment that the statement rests on. The mean of ON is the value."""
        words = checker.tokens(self.question.conclusion)
        starts = (i for i, word in enumerate(words) if word.lower() in FUNCTIONS and words[i + 1 : i + 2] == ["("])
        calls = [(words[i].lower(), argument_of(words[i:])) for i in starts]
        value = [("mean", "ON")] * ("value" in words or any(function in _RESTS_ON for function, _ in calls))
        return list(dict.fromkeys(value + [(one, name) for x, name in calls for one in _RESTS_ON.get(x, (x,))]))

    @property
    def estimators(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self.quantities))

    @property
    def comparisons(self) -> list[tuple[str, str, str]]:
        if (right := BOUNDS.get(self.question.bound or "")) is None:
            return self.notation.comparisons(self.question.conclusion)
        return [(self.notation.comparisons(self.question.conclusion.partition("<=")[0] + "<= 0")[0][0], "<=", right)]

    def difference(self, index: int) -> str:
        """The name of the left side less the right, with the number of the comparison if there are several."""
        return f"f_{{{index + 1}}}" if len(self.comparisons) > 1 else "f"

    def label(self, function: str, estimator: str) -> str:
        is_value = (function, estimator) == ("mean", "ON")
        return self.notation.value if is_value else self.notation.quantity(function, estimator)

    def signed(self, label: str, value: checker.Number, *, is_exact: bool = False) -> str:
        """An equation whose sign matters, with that sign. Unless it must be exact, a long fraction is rounded."""
        if isinstance(value, Fraction):
            equation = f"{label} = {self.notation.number(value)}" if is_exact else self.notation.equation(label, value)
            return math(equation + ("" if value == 0 else " > 0" if value > 0 else " < 0"))
        if self.sign_of is None:
            return math(self.notation.equation(label, value))
        product, words = self.sign_of(self.notation.exact(value))
        return math(f"{label} = {product}") + f", which is {words}" * bool(words)


def argument_of(words: list[str]) -> str:
    """What is in the call that these tokens start with, spaced as the checker spaces the name that it looks up."""
    call: str = checker.evaluate(["", *words[::-1]], str, binding=max(checker.BINDING.values()) + 1)
    return call.partition("(")[2][:-1]


ProofWriter: TypeAlias = Callable[[ProofSubject, checker.Model], Iterator[str]]
"""It writes one step of a proof, as paragraphs."""
