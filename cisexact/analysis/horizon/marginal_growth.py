"""For callers that have not moved to `marginals` yet."""

from typing import Any

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE
from cisexact.algebra.sequences.closed_form import closed_form
from cisexact.model.chains.marginals import state_kernel


def occupancy(model: Any, policy: Any, state: int) -> Any:
    rows = tuple(tuple(row.items()) for row in state_kernel(model.table(1), policy))
    return closed_form(LinearSystem(model.start, rows, ((state, ONE),)))
