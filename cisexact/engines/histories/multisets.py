"""The law of an estimate from n episodes, by counting multisets of their distinct outcomes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import comb
from typing import Any

from flint import fmpz

from cisexact.algebra.numbers.exact import ONE, Exact, bit_size, grouped_totals, to_exact
from cisexact.errors import LimitError
from cisexact.estimators.estimator import blaming
from cisexact.progress import track

MAX_MULTISETS = 100_000
MAX_MULTISET_BITS = 10**9
"""The sizes of their probabilities, added up."""

Sample = Sequence[tuple[Any, int]]


def multisets(outcomes: Mapping[Any, Exact], episodes: int, name: str) -> Iterator[tuple[Sample, Exact]]:
    """Each way to draw ``episodes`` of the outcomes, as (outcome, count) pairs, with its multinomial probability."""
    law = list(outcomes.items())
    # The first test keeps the binomial coefficient itself small.
    number = comb(episodes + len(law) - 1, episodes) if min(episodes, len(law) - 1) < 20 else MAX_MULTISETS + 1
    if number > MAX_MULTISETS or number * episodes * max(bit_size(chance) for _, chance in law) > MAX_MULTISET_BITS:
        raise LimitError(
            f"{name} on {episodes:,} episodes with {len(law):,} distinct outcomes has too many samples to count "
            f"(the limit is {MAX_MULTISETS:,}, and fewer if they are long). Use fewer episodes or a shorter horizon"
        )

    def draw(first: int, left: int) -> Iterator[tuple[Sample, Exact]]:
        if not left:
            yield (), ONE
            return
        for index in range(first, len(law)):
            outcome, chance = law[index]
            for count in range(1, left + 1) if index + 1 < len(law) else (left,):
                ways = chance**count * fmpz.bin_uiui(left, count)
                for rest, mass in draw(index + 1, left - count):
                    yield ((outcome, count), *rest), ways * mass

    return iter(track(draw(0, episodes), f"Counting samples for {name}", number))


def batch_distribution(
    outcomes: Mapping[Any, Exact], combine: Callable[[Sample], Any], episodes: int, name: str
) -> dict[Exact, Exact]:
    """Each value of ``combine`` with its probability."""
    with blaming(name, lambda: f"on a sample of {episodes} episodes"):
        rows = [(to_exact(combine(sample)), [mass]) for sample, mass in multisets(outcomes, episodes, name)]
    return {value: mass for value, (mass,) in grouped_totals(rows).items()}
