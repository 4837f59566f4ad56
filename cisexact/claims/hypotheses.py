"""The hypotheses that several claims share. Only what the behavior policy can reach counts."""

from collections.abc import Callable

from cisexact.algebra.numbers.exact import Exact
from cisexact.algebra.printing.formatting import shorten
from cisexact.claims.claim import Finding, Hypothesis
from cisexact.claims.facts import Facts
from cisexact.model.chains.reachability import Visit, behavior_visits, coverage_gaps
from cisexact.model.tables import Choice


def visits(facts: Facts, ever: bool = False) -> list[Visit]:
    """What the behavior can reach by the last horizon or, in a model that does not depend on the step, ``ever``."""
    varies = facts.model.dynamics_depend_on_step
    return list(behavior_visits(facts.model, _reach(facts, ever), by_step=varies))


def _reach(facts: Facts, ever: bool) -> int | None:
    """The last step that counts, or None for all."""
    return None if (ever or facts.onward) and not facts.model.dynamics_depend_on_step else facts.last


def place(facts: Facts, visit: Visit, choice: Choice) -> str:
    step = f", step {visit.t}" if facts.model.dynamics_depend_on_step else ""
    return facts.model.definition.layout.place(visit.state, choice.action) + step


def _coverage(ever: bool) -> Hypothesis:
    def test(facts: Facts) -> Finding:
        model = facts.model
        if not (gaps := coverage_gaps(model, _reach(facts, ever))):
            return Finding(True)
        return Finding(False, f"at {model.definition.layout.place(*gaps[0])}, π > 0 and μ = 0")

    return Hypothesis("coverage", "μ > 0 wherever π > 0", test)


def _rewards(id: str, statement: str, margins: Callable[[Exact], list[Exact]], ever: bool) -> Hypothesis:
    def test(facts: Facts) -> Finding:
        for visit in facts.once(visits, ever):
            for choice in visit.choices:
                for outcome in choice.outcomes:
                    if any(margin < 0 for margin in margins(outcome.reward)):
                        return Finding(False, f"{place(facts, visit, choice)} earns {shorten(outcome.reward)}")
        return Finding(True)

    def nonnegative(facts: Facts) -> list[Exact]:
        choices = (choice for visit in facts.once(visits, ever) for choice in visit.choices)
        return [margin for choice in choices for one in choice.outcomes for margin in margins(one.reward)]

    return Hypothesis(id, statement, test, nonnegative)


def _standing(ever: bool) -> tuple[Hypothesis, Hypothesis, Hypothesis]:
    return (
        _coverage(ever),
        _rewards("nonnegative-rewards", "r >= 0", lambda reward: [reward], ever),
        _rewards("bounded-rewards", "|r| <= 1", lambda reward: [1 - reward, 1 + reward], ever),
    )


COVERAGE, NONNEGATIVE_REWARDS, BOUNDED_REWARDS = _standing(ever=False)

# For claims about every state or every horizon, what lies beyond the last horizon that was asked for counts too.
LASTING_COVERAGE, LASTING_NONNEGATIVE_REWARDS, _LASTING_BOUNDED_REWARDS = _standing(ever=True)
STATIONARY = Hypothesis(
    "stationary", "the model does not depend on the step", lambda facts: not facts.model.dynamics_depend_on_step
)
ASYMPTOTIC = (LASTING_COVERAGE, LASTING_NONNEGATIVE_REWARDS, _LASTING_BOUNDED_REWARDS, STATIONARY)
