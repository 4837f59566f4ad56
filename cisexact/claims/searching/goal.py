"""A goal says what a search looks for: a model on which something is true, or on which a claim is violated."""

from collections.abc import Callable
from dataclasses import dataclass

from cisexact.analysis.setting import positive_integer
from cisexact.caching import cached_property
from cisexact.claims.claim import Claim, Sides, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.judgment import judge
from cisexact.claims.registry import ClaimLike, estimators_by_name, resolve_claim
from cisexact.errors import CisexactError, DivisionError, InputError, NoAnswerError
from cisexact.estimators.gradients.gradient import with_direction
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.model import Model


@dataclass(frozen=True)
class Goal:
    """A model on which ``wanted`` is true: a statement, or a function of the model. With ``refute``, a model on which
    that claim is violated, less the hypotheses in ``drop``. It is kept as it was given, so that it can be pickled."""

    wanted: ClaimLike | Callable[[Model], object]
    refute: bool = False
    drop: tuple[str, ...] = ()
    estimators: tuple[EstimatorLike, ...] = ()
    episodes: int = 1
    gradient: str | None = None

    def __post_init__(self) -> None:
        if (positive_integer("episodes", self.episodes) > 1 or self.gradient) and self.claim is None:
            raise InputError("episodes and gradient apply to a statement. A predicate asks for its own moments")
        if self.drop and not self.refute:
            raise InputError("hypotheses can be dropped only from a claim that is to be refuted. Add --refute CLAIM")
        if self.claim is None and self.refute:
            raise InputError("refute takes a claim's ID, a statement or a Claim; negate a predicate yourself")

    @cached_property
    def claim(self) -> Claim | None:
        if callable(self.wanted):
            return None
        own = estimators_by_name(self.estimators)
        return resolve_claim(self.wanted, own=own, gradient=self.gradient).without(*self.drop)

    @property
    def episodes_used(self) -> int:
        """The twelve claims are about one episode, whatever is asked."""
        return self.episodes if self.claim is None else self.claim.episodes(self.episodes)

    def directed(self, model: Model) -> Model:
        """The model with the parameter of the gradient, which moves the target along the line from the behavior."""
        if self.claim is None or not isinstance(self.claim.conclusion, Stated):
            return model
        return with_direction(model, self.claim.conclusion.statement.estimators.values())

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "claim"}

    def describe(self) -> str:
        """To follow "a model in which"."""
        if self.claim is None:
            return f"{getattr(self.wanted, '__name__', 'the predicate')} is true"
        text = f"{self.claim.id} is violated" if self.refute else self.claim.id
        if name := self.claim.gradient:
            text += f" for the gradients at {name} = 1 of the target μ + {name}(π - μ)"
        return text if self.episodes_used == 1 else f"{text} with {self.episodes_used} episodes"

    def holds(self, model: Model) -> bool:
        """Exactly, at the model's own horizon. Raises `NoAnswerError` if that is undecided."""
        return self.evidence(model) is not None

    def evidence(self, model: Model) -> tuple[Sides, ...] | None:
        """The comparisons that show that the model meets the goal, or None if it does not."""
        if self.claim is None:
            return () if self._predicate(model) else None
        facts = Facts(self.directed(model), [model.resolve_horizon()], episodes=self.episodes_used)
        if any(hypothesis.finding(facts).holds is False for hypothesis in self.claim.hypotheses):
            return None
        try:
            judgment = judge(self.claim, facts, named=True)
        except DivisionError:
            return None
        if judgment.verdict == "undecided":
            raise NoAnswerError(str(judgment.reason))
        if self.refute:
            return judgment.witness and (judgment.witness,)
        if judgment.verdict != "holds":
            return None
        conclusion = self.claim.conclusion
        return tuple(conclusion.at(facts, facts.last)) if isinstance(conclusion, Stated) else judgment.outcome.sides

    def _predicate(self, model: Model) -> bool:
        assert callable(self.wanted)
        try:
            return bool(self.wanted(model))
        except CisexactError:
            raise
        except Exception as error:
            raise InputError(f"the predicate failed on {model.to_dict()}: {type(error).__name__}: {error}") from error
