"""This parser extends the expression language with the conditions and the ``Piecewise`` that SymPy prints.

either     = both {"|" both}
both       = comparison {"&" comparison}
comparison = ["~"] sum {relation sum}
atom       = ... | "Piecewise" "(" piece {"," piece} ")"
piece      = "(" either "," either ")"

Each operator becomes a `Call` under SymPy's name for it, so ``p < 1`` and ``Lt(p, 1)`` are one tree.
"""

from collections.abc import Callable

from cisexact.algebra.expressions.parser import Parser
from cisexact.algebra.expressions.tokens import Token
from cisexact.algebra.expressions.tree import Call, Node

RELATIONS = {"<": "Lt", "<=": "Le", ">": "Gt", ">=": "Ge", "==": "Eq", "!=": "Ne"}


class ConditionParser(Parser):
    """The arguments of a ``Piecewise`` are its values and conditions in turn."""

    def expression(self) -> Node:
        return self._joined("|", "Or", lambda: self._joined("&", "And", self._comparison))

    def _joined(self, symbol: str, name: str, part: Callable[[], Node]) -> Node:
        parts = [part()]
        while self.accept(symbol):
            parts.append(part())
        return Call(name, tuple(parts)) if len(parts) > 1 else parts[0]

    def _comparison(self) -> Node:
        negated, links = self.accept("~"), []
        left = super().expression()
        while self.token.text in RELATIONS:
            name, right = RELATIONS[self.advance().text], super().expression()
            links.append(Call(name, (left, right)))
            left = right
        whole = Call("And", tuple(links)) if links else left
        return Call("Not", (whole,)) if negated else whole

    def _call(self, name: Token) -> Call:
        if name.text != "Piecewise":
            return super()._call(name)
        self.advance()
        parts = self._piece()
        while self.accept(","):
            parts += self._piece()
        self._close()
        return Call(name.text, tuple(parts))

    def _piece(self) -> list[Node]:
        if not self.accept("("):
            self.fail("a piece such as (1, p < 1/2)")
        value = self.expression()
        if not self.accept(","):
            self.fail("',' and the piece's condition")
        condition = self.expression()
        self._close()
        return [value, condition]
