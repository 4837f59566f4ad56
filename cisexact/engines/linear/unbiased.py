"""A traced update can show that an estimator's mean is the target policy's value, which is then computed only once.

Let the output start at 0 and gain g · ρ r at each step, where the register g starts at 1. If each step multiplies g by
γ ρ, then E[g; s_t = s] = γ^(t-1) d_t^π(s). If it multiplies g by γ alone, the gain's further factor d_t^π / d_t^μ gives
the same. Either way step t adds γ^(t-1) E_π[r_t], provided that the episodes take every action that the target takes.
Then ρ has the mean 1 whatever came before, so every step may also multiply the output so far by ρ, as IS does.
"""

from cisexact.algebra.numbers.exact import ONE
from cisexact.engines.linear.tracing import Trace
from cisexact.engines.steps import STATE_RATIO


def is_unbiased(trace: Trace) -> bool:
    """Whether the trace of one estimator has one of the forms above. False proves nothing."""
    if trace.changing or trace.rewards or not trace.covers_target:
        return False
    (output,), discount = trace.outputs, trace.model.discount

    def has_form(weight: int, marginal: bool, reweighs: bool) -> bool:
        unknowns = (STATE_RATIO,) * marginal
        for choice, reward, update in trace.calls:
            ratio = choice.target / choice.probability(trace.policy)
            gain, factor = ratio * reward, discount if marginal else discount * ratio
            terms = ((output, ()), ratio if reweighs else ONE), ((weight, unknowns), gain)
            if update[output] != {key: value for key, value in terms if value}:
                return False
            if update[weight] != ({(weight, ()): factor} if factor else {}):
                return False
        return True

    # The first register is the constant 1, which is seldom the weight.
    weights = [register for register, start in enumerate(trace.start) if start == 1][::-1]
    kinds = ((False, False), (True, False), (False, True)) if trace.policy == "behavior" else ((False, False),)
    return not trace.start[output] and any(has_form(weight, *kind) for weight in weights for kind in kinds)
