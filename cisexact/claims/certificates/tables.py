"""A certificate holds no code, so this module writes a user's estimator as data.

A linear recurrence is written as what each transition does to its registers, which serves every horizon. Any other
estimator is written as its value on each path.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import combinations_with_replacement, product
from math import comb

from cisexact import budget, checker
from cisexact.algebra.linear.linear_form import NeedsValueError
from cisexact.algebra.numbers.algebraic import real_roots
from cisexact.algebra.numbers.exact import to_exact
from cisexact.algebra.numbers.polynomials import rational_polynomial
from cisexact.algebra.printing import trees
from cisexact.algebra.regions.intervals import Interval, simplest_between
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.horizons import Onward, read_horizons
from cisexact.engines.linear.tracing import JointRecurrence, Update
from cisexact.engines.paths.enumeration import estimates, on_each_path
from cisexact.engines.paths.replay import statistic_reader
from cisexact.engines.paths.trajectories import trajectories, trajectory_graph
from cisexact.engines.steps import STATE_RATIO, STEP, model_step
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.forms import Recurrence
from cisexact.estimators.pieces import by_pieces
from cisexact.estimators.registry import resolve
from cisexact.model.chains.reachability import reachable_states
from cisexact.model.model import Model
from cisexact.model.parts.tables import Choice

EstimatorTable = dict[str, checker.Json]
TableSetting = tuple[dict[str, str] | None, Model, int | None]
"""A point or else all parameters, the model there, and a horizon or else all."""

_LONGEST_LISTED, _HIGHEST_POWER = 6, 8


def custom_estimators(claim: Claim) -> dict[str, Estimator]:
    """Those of a statement that are not the built-in ones of their names."""
    if not isinstance(claim.conclusion, Stated):
        return {}
    statement = claim.conclusion.statement
    return {name: one for name, one in statement.estimators.items() if not _is_built_in(name, one)}


def tables(
    found: Mapping[str, checker.Json], model: Model, estimators: Mapping[str, Estimator]
) -> dict[str, EstimatorTable]:
    """The definition of each estimator wherever the verdict rests on it. ``found`` is the JSON of the proof."""
    return {name: _defined(found, model, estimator) for name, estimator in estimators.items()}


def renamed(document: EstimatorTable) -> EstimatorTable:
    """The certificate with a plain name for each of a user's estimators, and none that a built-in one has."""
    statement, named = document["statement"], {}
    for name, definition in document["estimators"].items():
        new = name
        if not name.isidentifier() or checker.tokens(name) != [name] or name.upper() in checker.BUILT_IN:
            new = "my_" + re.sub(r"\W", "_", name, flags=re.ASCII)
            while new in document["estimators"] or new in named:
                new += "_"
            statement = re.sub(rf"(?<=\w)(\s*\(\s*){re.escape(name)}(?=\s*\))", rf"\g<1>{new}", statement)
        named[new] = definition
    return document | {"statement": statement, "estimators": named}


def _defined(found: Mapping[str, checker.Json], model: Model, estimator: Estimator) -> EstimatorTable:
    horizons, witness = read_horizons(found["horizons"]), found["witness"]
    is_rational = found["horizon"] and all(re.fullmatch("-?[0-9/]+", text) for text in witness.values())
    at_witness = [(witness or None, model.at(witness), found["horizon"])] if is_rational else []
    points: list[dict[str, str] | None] = [None] if len(model.free_parameters) == 1 or not at_witness else []
    for face in found["faces"] if len(model.free_parameters) == 1 else ():
        if match := re.fullmatch(rf"({re.escape(model.free_parameters[0])}) = (-?[0-9/]+)", face):
            points.insert(-1, {match[1]: match[2]})

    def listed(asked: Iterable[int | None], first: list[TableSetting]) -> EstimatorTable:
        known = [(point, horizon) for point, _, horizon in first]
        others = [(x, model.at(x or {}), horizon) for x in points for horizon in asked if (x, horizon) not in known]
        return _listed(estimator, found["episodes"], first, others)

    # What is prepared for one horizon may differ from what is prepared for all.
    if isinstance(horizons, Onward) or (horizons[-1] > _LONGEST_LISTED and not estimator.prepare):
        try:
            return listed([None], [(point, there, None) for point, there, _ in at_witness])
        except NoAnswerError:
            if isinstance(horizons, Onward) and not at_witness:
                raise
    return listed([] if isinstance(horizons, Onward) else horizons, at_witness)


def _listed(
    estimator: Estimator, episodes: int, at_witness: list[TableSetting], others: list[TableSetting]
) -> EstimatorTable:
    """A table for each piece of each place. Those for single points come before those for all."""
    listed, traits = [], EstimatorTable()
    for index, (point, model, horizon) in enumerate(at_witness + others):
        is_spare = index >= len(at_witness) > 0  # A counterexample needs only its own table.
        with suppress(*(InputError, LimitError, NoAnswerError) * is_spare):
            for piece in by_pieces(model, partial(_table, estimator, horizon, episodes)):
                traits, table = piece.value
                where = list(_inequalities(piece.name, piece.interval)) if piece.name else []
                listed.append({"horizon": horizon, "at": point, "where": where} | table)
    return traits | {"tables": listed}


def _table(
    estimator: Estimator, horizon: int | None, episodes: int, model: Model
) -> tuple[EstimatorTable, EstimatorTable]:
    prepared = estimator.on(model, horizon)
    traits = {"policy": prepared.policy, "joint": prepared.batch is not None}
    if horizon is not None:
        return traits, {"rows": _rows(model, prepared, horizon, episodes)}
    if prepared.recurrence is None:
        raise _not_for_all(estimator, "has no Recurrence")
    return traits | {"output": _register(prepared.recurrence.output)}, _updates(model, prepared, prepared.recurrence)


def _rows(model: Model, estimator: Estimator, horizon: int, episodes: int) -> list[EstimatorTable]:
    """The value on each path, or on each sample of paths if the estimator reads the episodes together."""
    every = trajectories(model, horizon, trajectory_graph(model, horizon))
    paths = [path for path in every if path.probability_under(estimator.policy)]
    texts = [spelled(path.episode) for path in paths]
    if (batch := estimator.batch) is None:
        found = zip(texts, estimates(estimator, paths), strict=True)
        return [{"paths": [path], "value": str(to_exact(value))} for path, value in found]
    samples = comb(len(paths) + episodes - 1, episodes)
    budget.at_most(samples, budget.PATHS, "samples", "the table", budget.FEWER_EPISODES)
    statistics = on_each_path(estimator, statistic_reader(batch.statistic), paths)
    return [
        {
            "paths": [texts[i] for i in sample],
            "value": str(to_exact(batch.combine(list(Counter(statistics[i] for i in sample).items())))),
        }
        for sample in combinations_with_replacement(range(len(paths)), episodes)
    ]


def _updates(model: Model, estimator: Estimator, recurrence: Recurrence) -> EstimatorTable:
    """What each transition does to the registers.

    The table does not depend on the step t. If the update reads it, t^j times a register is one more register.
    """
    traced, names = JointRecurrence([estimator]), ["1", *map(_register, recurrence.start)]
    updates = list(_traced(model, estimator, traced))
    needed = [(traced.outputs[0], 0)]  # Each register costs the checker work, so only those that count are kept.
    rows: list[EstimatorTable] = [{"paths": [path], "value": {}} for path, *_ in updates]

    def label(register: int, j: int) -> str:
        return f"t^{j}*{names[register]}" if j else names[register]

    for register, j in needed:
        if j > _HIGHEST_POWER:
            raise _not_for_all(estimator, "multiplies a register by the step again and again")
        for row, (_, choice, update) in zip(rows, updates, strict=True):
            parts = defaultdict(list)
            for ((old, unknowns), c), i in product(update[register].items(), range(j + 1)):  # (t + 1)^j, expanded
                needed += {source := (old, i + unknowns.count(STEP))}.difference(needed)
                # The other unknown is the ratio of the state's two laws, which is w_t over the ratio of the action.
                k, c = unknowns.count(STATE_RATIO), c * comb(j, i)
                text = f"({c * (choice.behavior / choice.target) ** k})*w(t)^{k}" if k else str(c)
                parts[label(*source)].append(text)
            row["value"][label(register, j)] = {old: " + ".join(texts) for old, texts in parts.items()}
    marginal = any("w(t)" in text for row in rows for terms in row["value"].values() for text in terms.values())
    return {"marginal": marginal, "start": {label(*x): str(traced.start[x[0]]) for x in sorted(needed)}, "rows": rows}


def _traced(model: Model, estimator: Estimator, traced: JointRecurrence) -> Iterator[tuple[list[str], Choice, Update]]:
    """Each transition that can happen, with what the update gives for symbols in place of the registers."""
    if model.probabilities_depend_on_step or model.dynamics_depend_on_step:
        raise _not_for_all(estimator, "runs on a model that depends on the step")
    for state in sorted(reachable_states(model, estimator.policy, None)):
        for choice in (one for one in model.table(1)[state] if one.probability(estimator.policy)):
            for outcome in choice.outcomes:
                step = model_step(model, None, None, state, choice, outcome)
                try:
                    update = traced.update(step)
                except NeedsValueError:
                    raise _not_for_all(estimator, "branches on the step or on a marginal ratio") from None
                moved = [] if step.action is None else [step.action, outcome.reward, step.next_state]
                yield [str(x) for x in (step.state, *moved)], choice, update


def _register(name: str) -> str:
    """Names such as "1" and "t^2*x" are kept for the registers that the table adds."""
    return name if isinstance(name, str) and name.isidentifier() else f"[{name!r}]"


def _not_for_all(estimator: Estimator, why: str) -> NoAnswerError:
    return NoAnswerError(
        f"{estimator.name} {why}, so it is exported by its value on each path, which cannot cover every horizon. "
        "Prove it for a range, such as 1..5"
    )


def _inequalities(name: str, interval: Interval) -> Iterator[str]:
    """The interval, in rational terms: an irrational end is where its polynomial changes sign."""
    for end, side, is_closed in (
        (interval.lower, ">", interval.lower_closed),
        (interval.upper, "<", interval.upper_closed),
    ):
        if end is None or end.rational is not None:
            yield from [f"{name} {side}{'=' * is_closed} {end.rational}"] if end is not None else []
            continue
        roots = real_roots(rational_polynomial(end.minimal))
        before, after = [None, *roots][end.index], [*roots, None][end.index + 1]
        outer = simplest_between(before, end) if side == ">" else simplest_between(end, after)
        is_positive_outside = rational_polynomial(end.minimal)(outer) > 0
        polynomial = trees.text(trees.polynomial_in(name, map(trees.number, rational_polynomial(end.minimal).coeffs())))
        yield f"{name} {side} {outer}"
        yield f"{polynomial} {'<' if is_positive_outside else '>'}{'=' * is_closed} 0"


def _is_built_in(name: str, estimator: Estimator) -> bool:
    try:
        return resolve(name) == estimator
    except InputError:
        return False


def spelled(episode: Episode) -> list[str]:
    """The first state, and then each step's action, reward and next state."""
    steps = zip(episode.actions, map(to_exact, episode.rewards), episode.next_states, strict=True)
    return [str(episode.states[0] if episode.states else episode.last_state), *(str(x) for step in steps for x in step)]
