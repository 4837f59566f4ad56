"""A user's estimator as data: its value on each path. A certificate holds no code, so this is how it defines one."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations_with_replacement
from math import comb
from typing import Any

from cisexact import budget, checker
from cisexact.algebra.numbers.algebraic import real_roots
from cisexact.algebra.numbers.exact import to_exact
from cisexact.algebra.numbers.polynomials import rational_polynomial
from cisexact.algebra.regions.intervals import Interval, simplest_between
from cisexact.claims.claim import Claim, Stated
from cisexact.claims.horizons import Onward, read_horizons
from cisexact.claims.proofs.proof import Proof
from cisexact.engines.paths.enumeration import estimates, on_each_path
from cisexact.engines.paths.replay import statistic_of
from cisexact.engines.paths.trajectories import trajectories, trajectory_graph
from cisexact.errors import InputError, LimitError, NoAnswerError
from cisexact.estimators.episode import Episode
from cisexact.estimators.estimator import Estimator
from cisexact.estimators.pieces import by_pieces
from cisexact.estimators.registry import resolve
from cisexact.model.model import Model

Row = dict[str, Any]


def own_estimators(claim: Claim) -> dict[str, Estimator]:
    """Those of a statement that are not the built-in ones of their names."""
    if not isinstance(claim.conclusion, Stated):
        return {}
    statement = claim.conclusion.statement
    return {name: one for name, one in statement.estimators.items() if not _is_built_in(name, one)}


def tables(proof: Proof, estimators: Mapping[str, Estimator]) -> dict[str, Any]:
    """Each estimator on every path that the verdict rests on. Tables for single points come before those for all."""
    places = list({(repr(place[0]), place[2]): place for place in _places(proof)}.values())
    found = {}
    for name, estimator in estimators.items():
        listed: list[dict[str, object]] = []
        for point, model, horizon in places:
            try:
                for piece in by_pieces(model, partial(_prepared_rows, estimator, horizon, proof.episodes)):
                    policy, joint, found_rows = piece.value
                    where = list(_inequalities(piece.name, piece.interval)) if piece.name else []
                    listed.append({"horizon": horizon, "at": point, "where": where, "rows": found_rows})
            except (InputError, LimitError, NoAnswerError):
                if not listed or proof.counterexample is None:  # A counterexample needs only its own table.
                    raise
        found[name] = {"policy": policy, "joint": joint, "tables": listed}
    return found


def rows(model: Model, estimator: Estimator, horizon: int, episodes: int) -> list[Row]:
    """The value on each path, or on each sample of paths if the estimator reads the episodes together."""
    every = trajectories(model, horizon, trajectory_graph(model, horizon))
    paths = [path for path in every if path.probability_under(estimator.policy)]
    texts = [spelled(path.episode) for path in paths]
    if (batch := estimator.batch) is None:
        found = zip(texts, estimates(estimator, paths), strict=True)
        return [{"paths": [path], "value": str(to_exact(value))} for path, value in found]
    budget.at_most(
        comb(len(paths) + episodes - 1, episodes), budget.PATHS, "samples", "the table", "use fewer episodes"
    )
    statistics = on_each_path(estimator, lambda episode: statistic_of(batch.statistic, episode), paths)
    return [
        {
            "paths": [texts[i] for i in sample],
            "value": str(to_exact(batch.combine(list(Counter(statistics[i] for i in sample).items())))),
        }
        for sample in combinations_with_replacement(range(len(paths)), episodes)
    ]


def renamed(document: dict[str, Any], own: Mapping[str, Estimator]) -> dict[str, Any]:
    """The certificate with a plain name for each of a user's estimators, and none that a built-in one has."""
    for name in own:
        if name.isidentifier() and checker.tokens(name) == [name] and name.upper() not in checker.BUILT_IN:
            continue
        new = "my_" + re.sub(r"\W", "_", name, flags=re.ASCII)
        while new in document["estimators"]:
            new += "_"

        def keyed(named: Mapping[str, object], old: str = name, new: str = new) -> dict[str, object]:
            return {new if key == old else key: value for key, value in named.items()}

        call = rf"(?<=\w)(\s*\(\s*){re.escape(name)}(?=\s*\))"
        document = document | {
            "statement": re.sub(call, rf"\g<1>{new}", document["statement"]),
            "estimators": keyed(document["estimators"]),
            "values": [one | {"estimators": keyed(one["estimators"])} for one in document["values"]],
        }
    return document


def _prepared_rows(estimator: Estimator, horizon: int, episodes: int, model: Model) -> tuple[str, bool, list[Row]]:
    prepared = estimator.on(model, horizon)
    return prepared.policy, prepared.batch is not None, rows(model, prepared, horizon, episodes)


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
        polynomial = " + ".join(f"({c})*{name}^{k}" for k, c in enumerate(end.minimal) if c)
        yield f"{name} {side} {outer}"
        yield f"{polynomial} {'<' if is_positive_outside else '>'}{'=' * is_closed} 0"


def _is_built_in(name: str, estimator: Estimator) -> bool:
    try:
        return resolve(name) == estimator
    except InputError:
        return False


def _places(proof: Proof) -> Iterator[tuple[dict[str, str] | None, Model, int]]:
    horizons, model = read_horizons(proof.horizons), proof.model
    if (counterexample := proof.counterexample) is not None:
        yield proof.to_dict()["witness"] or None, counterexample, counterexample.resolve_horizon()
        if len(model.free_parameters) != 1 or isinstance(horizons, Onward):
            return
    if isinstance(horizons, Onward):
        raise NoAnswerError(
            "an estimator of your own is exported by its value on each path, which cannot cover every horizon. "
            "Prove it for a range, such as 1..5"
        )
    for face in proof.faces if len(model.free_parameters) == 1 else ():
        if match := re.fullmatch(rf"({re.escape(model.free_parameters[0])}) = (-?[0-9/]+)", face):
            yield from (({match[1]: match[2]}, model.at({match[1]: match[2]}), horizon) for horizon in horizons)
    yield from ((None, model, horizon) for horizon in horizons)


def spelled(episode: Episode) -> list[str]:
    """The first state, and then each step's action, reward and next state."""
    steps = zip(episode.actions, map(to_exact, episode.rewards), episode.next_states, strict=True)
    return [str(episode.states[0] if episode.states else episode.last_state), *(str(x) for step in steps for x in step)]
