"""This module finds where a policy spends its time in the long run.

A probability that depends on a free parameter counts as non-zero. The classes change where one vanishes, so symbolic
results for the target hold on ``model.region(strict_target=True)``.
"""

from collections.abc import Mapping, Sequence

from cisexact.algebra.linear.linear_system import LinearSystem, components
from cisexact.algebra.linear.solving import check_system_size, solve
from cisexact.algebra.numbers.exact import ONE, ZERO, Exact, total
from cisexact.errors import NoAnswerError
from cisexact.model.chains.marginals import Law, state_kernel
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.model import Model
from cisexact.model.parts.messages import located
from cisexact.model.parts.tables import PolicyRole


def recurrent_classes(model: Model, policy: PolicyRole) -> tuple[tuple[int, ...], ...]:
    """The closed classes that the policy can reach, in order. A terminal state is a class of its own."""
    return _closed_classes(_reachable_kernel(model, policy))


def long_run_law(model: Model, policy: PolicyRole) -> Law:
    """The limit of (d_1 + ... + d_T) / T, which periodic and reducible chains have too. Zeros are left out."""
    kernel = _reachable_kernel(model, policy)
    classes = _closed_classes(kernel)
    law: Law = {}
    with located(f"{model.source}, the {policy} policy's long-run law"):
        for members, share in zip(classes, _shares(kernel, dict(model.start), classes), strict=True):
            # The stationary law is proportional to the visits between two returns to one state.
            visits = {members[0]: ONE} | _visits(kernel, kernel[members[0]], members[1:])
            scale = share / total(visits.values())
            law |= {state: scale * number for state, number in visits.items()}
    return dict(sorted(law.items()))


def _reachable_kernel(model: Model, policy: PolicyRole) -> dict[int, Law]:
    if model.probabilities_depend_on_step:
        raise NoAnswerError(f"{model.source}: probabilities depend on the step, so no long-run law can be computed.")
    kernel = state_kernel(model.table(1), policy)
    return {state: kernel[state] for state in sorted(reachable_states(model, policy, None))}


def _closed_classes(kernel: Mapping[int, Law]) -> tuple[tuple[int, ...], ...]:
    rows = tuple(tuple(kernel.get(state, {}).items()) for state in range(max(kernel) + 1))
    parts = (part for part in components(LinearSystem((), rows, ())) if part[0] in kernel)
    return tuple(sorted(part for part in parts if {j for state in part for j in kernel[state]} <= set(part)))


def _shares(kernel: Mapping[int, Law], start: Law, classes: Sequence[tuple[int, ...]]) -> list[Exact]:
    """The probability of ending in each class."""
    if len(classes) == 1:
        return [ONE]
    entering = dict(start)
    for state, number in _visits(kernel, start, sorted(set(kernel).difference(*classes))).items():
        for following, chance in kernel[state].items():
            entering[following] = entering.get(following, ZERO) + number * chance
    return [total(entering.get(state, ZERO) for state in members) for members in classes]


def _visits(kernel: Mapping[int, Law], start: Law, states: Sequence[int]) -> Law:
    """The expected number of visits to each of ``states`` before the chain is first outside them."""
    check_system_size(len(states))
    matrix = [[(ONE if i == j else ZERO) - kernel[i].get(j, ZERO) for i in states] for j in states]
    return dict(zip(states, solve(matrix, [start.get(state, ZERO) for state in states]), strict=True))
