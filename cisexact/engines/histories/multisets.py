"""The law of an estimate from n episodes is found by counting the multisets of their distinct outcomes."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from math import comb

from flint import fmpz

from cisexact import budget
from cisexact.algebra.numbers.exact import ONE, Exact, bit_size, grouped_totals, to_exact
from cisexact.estimators.estimator import blaming
from cisexact.progress import track

Multiset = Sequence[tuple[Hashable, int]]

_SAMPLE_SECONDS = 3e-5


def counting_cost(outcomes: Mapping[Hashable, Exact], episodes: int, name: str) -> budget.Cost:
    """Raises `LimitError` if there are too many samples."""
    number = _count(len(outcomes), episodes)
    if number > budget.PATHS or number * episodes * max(map(bit_size, outcomes.values())) > budget.SAMPLE_BITS:
        raise budget.refusal(
            f"{name} on {episodes:,} episodes with {len(outcomes):,} distinct outcomes has too many samples to count "
            f"(the limit is {budget.PATHS:,}, and fewer if they are long)",
            budget.FEWER_EPISODES if episodes > 1 else "",
            budget.SHORTER_HORIZON,
        )
    return budget.Cost(number * min(episodes, len(outcomes)) * _SAMPLE_SECONDS)


def multisets(outcomes: Mapping[Hashable, Exact], episodes: int, name: str) -> Iterator[tuple[Multiset, Exact]]:
    """Each way to draw ``episodes`` of the outcomes, as (outcome, count) pairs, with its multinomial probability."""
    counting_cost(outcomes, episodes, name).check(f"counting the samples of {name}", budget.FEWER_EPISODES)
    law = list(outcomes.items())

    def draw(first: int, left: int) -> Iterator[tuple[Multiset, Exact]]:
        if not left:
            yield (), ONE
            return
        for index in range(first, len(law)):
            outcome, chance = law[index]
            for count in range(1, left + 1) if index + 1 < len(law) else (left,):
                ways = chance**count * fmpz.bin_uiui(left, count)
                for rest, mass in draw(index + 1, left - count):
                    yield ((outcome, count), *rest), ways * mass

    return iter(track(draw(0, episodes), f"Counting samples for {name}", _count(len(law), episodes)))


def batch_distribution(
    outcomes: Mapping[Hashable, Exact], combine: Callable[[Multiset], object], episodes: int, name: str
) -> dict[Exact, Exact]:
    """Each value of ``combine`` with its probability."""
    with blaming(name, lambda: f"on a sample of {episodes} episodes"):
        rows = [(to_exact(combine(sample)), [mass]) for sample, mass in multisets(outcomes, episodes, name)]
    return {value: mass for value, (mass,) in grouped_totals(rows).items()}


def _count(outcomes: int, episodes: int) -> int:
    """The number of multisets, or something past the limit if even that number is too long to find."""
    return comb(episodes + outcomes - 1, episodes) if min(episodes, outcomes - 1) < 20 else budget.PATHS + 1
