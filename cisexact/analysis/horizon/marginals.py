"""The probability of each state, and the ratio of the two policies' probabilities, as the step grows."""

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.numbers.exact import ONE
from cisexact.algebra.sequences.sequence import Sequence
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.model import Model
from cisexact.model.tables import PolicyRole


def occupancy(model: Model, policy: PolicyRole, state: int) -> Sequence:
    """Term t - 1 is the probability of being in the state at step t."""
    rows = tuple(tuple(row.items()) for row in state_kernel(model.table(1), policy))
    return Sequence.of_system(LinearSystem(model.start, rows, ((state, ONE),)))
