"""Compare a phase diagram with the growth at given values, which is found from complex roots and not from cells."""

import random
from fractions import Fraction
from itertools import product

from flint import fmpq

import cisexact as cx
from cisexact.algebra.regions.intervals import Interval
from cisexact.algebra.regions.line import satisfying
from cisexact.analysis.horizon.growth import variance_growth
from support.models import random_model


def discounted(model):
    return cx.load(model).declare("g", "(0, 1]").replace(discount="g")


def random_family(seed, states=2, names="p"):
    """A random model whose policies move between two rows, ends included, as p and q go from 0 to 1."""
    document, rng = random_model(seed, states=states), random.Random(seed)
    for role, name in (("target", "p"), ("behavior", "q")):
        for row in document[role].values() if name in names else ():
            favorite = rng.choice(list(row))
            row |= {action: f"(1 - {name}) * {x} + {name} * {int(action == favorite)}" for action, x in row.items()}
    model = cx.load(document | {"parameters": {name: "[0, 1]" for name in names if name != "g"}})
    return discounted(model) if "g" in names else model


def rational_points(found, cell):
    """Those that are easy to find: its sample, its closed ends, and where it meets a few lines."""
    names = found.parameters
    points = [cell.sample]
    if cell.interval is not None:
        points += [(end.rational,) for end in cell.interval[:2] if end is not None]
    else:
        for index, value in product((0, 1), map(fmpq, ("1/3", "1/2", "4/5", "1"))):
            clauses = [(one.at({names[index]: value}),) for one in (*cell.own, *cell.inherited)]
            for part in satisfying([Interval(None, None)], clauses):
                points.append((value, part.sample.rational)[:: 1 - 2 * index])
    named = (dict(zip(names, point, strict=True)) for point in dict.fromkeys(points) if None not in point)
    return [point for point in named if cell.contains(point)]


def confirm(model, estimator, found):
    """Asserts that the cells do not overlap and are right at their rational points, and returns how many were tried."""
    (cells,), count = found.estimators.values(), 0
    for cell in cells:
        for point in rational_points(found, cell) if cell.kind != "undecided" else ():
            assert sum(other.contains(point) for other in cells) == 1
            there = model.at({name: Fraction(int(x.p), int(x.q)) for name, x in point.items()})
            truth, claimed = variance_growth(there, estimator), [one.at(point) for one in cell.behavior.residues]
            if truth.residues and cell.behavior.always:
                repeated = zip(claimed * len(truth.residues), truth.residues * len(claimed), strict=True)
                assert all(ours == theirs for ours, theirs in repeated), (point, claimed, truth.residues)
            elif truth.residues:
                assert max(claimed) == max(truth.residues), (point, claimed, truth.residues)
            assert truth.kind in (cell.kind, "undecided"), point
            count += bool(truth.residues)
    return count
