"""The parameter values that minimise a variance, an MSE, or any expression of the statement language."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import islice
from typing import Any

from flint import fmpq

from cisexact.algebra.numbers.algebraic import Algebraic
from cisexact.algebra.numbers.exact import ZERO, Exact, RationalFunction, to_exact, to_python
from cisexact.algebra.regions.line import Cell, cells
from cisexact.algebra.regions.minimum import Candidate, candidates, least
from cisexact.algebra.regions.real_solver import small_points
from cisexact.algebra.regions.sign_problem import SignProblem, value_at
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.facts import Facts
from cisexact.claims.proofs.parameters import sampled_edges, unjudged_edges
from cisexact.claims.proofs.prove import DEFAULT_TIMEOUT, prove
from cisexact.claims.proofs.translation import translate
from cisexact.claims.registry import own_estimators
from cisexact.claims.statement import parse_objective
from cisexact.deadline import within
from cisexact.errors import InputError, NoAnswerError
from cisexact.estimators.registry import EstimatorLike
from cisexact.model.chains.reachability import coverage_gaps
from cisexact.model.io.loading import ModelSource, exact_model
from cisexact.model.model import Model
from cisexact.result import Result

SECONDS_TO_PROVE = 10
_GRID_POINTS, _STARTS = 200, 3
_DENOMINATORS = (*range(1, 13), 20, 50, 100, 1_000, 10_000, 1_000_000)

Extended = Algebraic | str
"""A real number, ``"oo"`` or ``"-oo"``."""


@dataclass(frozen=True, repr=False)
class Optimum(Result):
    """If it is not ``attained``, ``value`` is the infimum, approached toward ``point``. Unless it is ``proved`` global,
    it is only the best point found. ``gradient`` is given with several parameters."""

    model_name: str
    objective: str
    horizon: int
    point: Mapping[str, Extended]
    value: Extended
    attained: bool
    proved: bool
    gradient: Mapping[str, Exact] | None = None
    notes: tuple[str, ...] = ()

    @property
    def minimizer(self) -> dict[str, Any]:
        """In SymPy."""
        return {name: _in_sympy(value) for name, value in self.point.items()}

    @property
    def minimum(self) -> Any:
        return _in_sympy(self.value)

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model_name,
            "objective": self.objective,
            "horizon": self.horizon,
            "minimizer": {name: _fields(value) for name, value in self.point.items()},
            "minimum": _fields(self.value),
            "attained": self.attained,
            "global": self.proved,
            "gradient": self.gradient and {name: str(slope) for name, slope in self.gradient.items()},
            "notes": list(self.notes),
        }


def optimize(
    model: ModelSource,
    objective: str,
    horizon: int | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    estimators: Iterable[EstimatorLike] = (),
) -> Optimum:
    """Minimise over the model's free parameters. With one, the answer is exact and global.

    >>> optimize(exact_model("counterexample-a").free("p"), "Var(SIS)").minimizer
    {'p': 3/5}
    """
    model, own = exact_model(model), list(estimators)
    if not model.free_parameters:
        names = ", ".join(one.name for one in model.parameters) or "it has none; declare one under [parameters]"
        raise InputError(f"{model.source}: no parameter is free. Free one with --free NAME ({names})")
    steps, statement = model.resolve_horizon(horizon), parse_objective(objective, own_estimators(own))
    found = within(timeout, partial(_minimize, model, Claim(objective, objective, Stated(statement)), steps))
    if not isinstance(found.value, Algebraic) or found.gradient is None:
        return found
    ends = {end for one in model.parameters if one.value is None for end in (one.range.lower, one.range.upper)}
    if all(not slope or found.point[name] in ends for name, slope in found.gradient.items()):
        proof = prove(model, f"{objective} >= {found.value.text()}", steps, timeout=SECONDS_TO_PROVE, estimators=own)
        if proof.verdict == "proved" and proof.problem is not None:
            if sampled_edges(proof.problem):
                return replace(found, notes=("No point inside the valid region is lower.", proof.notes[-1]))
            return replace(found, proved=True)
    return found


def _minimize(model: Model, claim: Claim, horizon: int) -> Optimum:
    valid, _ = translate(model, claim, [horizon])
    *divisors, function = (atom for (atom,) in valid.clauses)
    problem = replace(valid, domain=(*valid.domain, *divisors))
    if len(problem.ranges) > 1:
        point = _best_point(function.value, problem)
        slopes = {name: _slope(function.value, name, point) for name in point}
        exact = {name: Algebraic.of(value) for name, value in point.items()}
        return Optimum(
            model.name, claim.id, horizon, exact, Algebraic.of(value_at(function.value, point)), True, False, slopes
        )
    (name,) = problem.ranges
    line = _cut(model, function.value, problem)
    if not (found := list(_on_a_line(model, claim, horizon, function.value, problem, line))):
        raise NoAnswerError(f"no fraction {name} gives a valid model on which the objective has a value")
    best = least(found)
    where = best.point or ("oo" if best.direction > 0 else "-oo")
    unjudged = unjudged_edges(line, valid.bounds + valid.domain, name)
    notes = [f"One exception: {unjudged}."] if unjudged else []
    if (
        best.attained
        and best.point
        and (x := best.point.rational) is not None
        and coverage_gaps(model.at({name: str(x)}), horizon)
    ):
        notes.append("At this point the behavior does not cover the target, so estimators may be biased. Try the MSE.")
    return Optimum(
        model.name,
        claim.id,
        horizon,
        {name: where},
        best.value or "-oo",
        best.attained,
        not unjudged,
        None,
        tuple(notes),
    )


def _cut(model: Model, function: Exact, problem: SignProblem) -> list[Cell]:
    """Cells on which the function is monotone."""
    (free,) = (one for one in model.parameters if one.value is None)
    slope = function.derivative(free.name) if isinstance(function, RationalFunction) else ZERO
    return cells(free.range, [function, slope, *(atom.value for atom in problem.bounds + problem.domain)])


def _on_a_line(
    model: Model, claim: Claim, horizon: int, function: Exact, problem: SignProblem, line: Sequence[Cell]
) -> Iterator[Candidate]:
    (name,), domain = problem.ranges, problem.bounds + problem.domain
    inside = [cell for cell in line if all(cell.satisfies(atom, name) for atom in domain)]
    yield from candidates(function, name, inside)
    assert isinstance(claim.conclusion, Stated)
    for cell in line:  # Where the formula may not hold, the value is computed with numbers.
        if cell not in inside and cell.interval.lower_closed and cell.irrational is None:
            with suppress(InputError, NoAnswerError):
                (sides,) = claim.conclusion.at(Facts(model.at({name: str(cell.sample)}), [horizon]), horizon)
                yield Candidate(Algebraic.of(sides.left), Algebraic.of(cell.sample), True)


def _best_point(function: Exact, problem: SignProblem) -> dict[str, fmpq]:
    """Floats propose points; the choice among them is exact."""
    from scipy.optimize import minimize

    def point(values: Iterable[float], denominator: int = 10**9) -> dict[str, Any]:
        fractions = (to_exact(Fraction(value).limit_denominator(denominator)) for value in values)
        return dict(zip(problem.ranges, fractions, strict=True))

    def height(values: Iterable[float]) -> float:
        inside = problem.contains(there := point(values))
        return float(max(min(to_python(value_at(function, there)), 10**300), -(10**300))) if inside else 1e301

    grid = [one for one in islice(small_points(problem.ranges), _GRID_POINTS) if problem.contains(one)]
    if not grid:
        raise NoAnswerError("no valid point was found among small fractions to start from")
    grid.sort(key=partial(value_at, function))
    for start in grid[:_STARTS]:
        first = [float(to_python(value)) for value in start.values()]
        end = minimize(height, first, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-14}).x
        grid += filter(problem.contains, (point(end, denominator) for denominator in _DENOMINATORS))
    return min(grid, key=partial(value_at, function))


def _slope(function: Exact, name: str, point: Mapping[str, fmpq]) -> Exact:
    return value_at(function.derivative(name), point) if isinstance(function, RationalFunction) else ZERO


def _fields(value: Extended) -> dict[str, str]:
    return {"exact": value, "decimal": value.replace("oo", "inf")} if isinstance(value, str) else value.to_dict()


def _in_sympy(value: Extended) -> Any:
    from cisexact.algebra.expressions.symbolic import parse

    return parse(value) if isinstance(value, str) else value.to_sympy()
