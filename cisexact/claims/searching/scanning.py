"""This module examines one chunk of a search's models, which is the unit of work that any executor can take."""

import warnings
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cisexact.caching import cached_property
from cisexact.claims.searching.goal import Goal
from cisexact.claims.searching.screening import candidates
from cisexact.claims.searching.space import ModelBlock, Space
from cisexact.errors import CoverageWarning, NoAnswerError

CHUNK = 1 << 15
"""Model numbers in a chunk. Checkpoints count chunks, so they record this."""


class Scanned(NamedTuple):
    """``examined`` counts distinct models up to ``hit``, the number in its block of the first that meets the goal."""

    examined: int
    undecided: int = 0
    hit: int | None = None


@dataclass(frozen=True)
class Scan:
    """``scan(k)`` examines chunk k. Chunks are in the order of the search."""

    space: Space
    goal: Goal
    chunk: int = CHUNK

    @cached_property
    def _firsts(self) -> list[int]:
        return list(accumulate((-(-block.size // self.chunk) for block in self.space.blocks), initial=0))

    @property
    def chunks(self) -> int:
        return self._firsts[-1]

    def block(self, number: int) -> ModelBlock:
        return self.space.blocks[bisect_right(self._firsts, number) - 1]

    def __call__(self, number: int) -> Scanned:
        block = self.block(number)
        start = (number - self._firsts[bisect_right(self._firsts, number) - 1]) * self.chunk
        digits = block.decode(start, min(start + self.chunk, block.size))
        positions = np.flatnonzero(candidates(self.goal, block, digits)) if len(digits.index) else ()
        undecided = 0
        with warnings.catch_warnings(action="ignore", category=CoverageWarning):
            for position in positions:
                try:
                    if self.goal.holds(block.model(index := int(digits.index[position]))):
                        return Scanned(int(position) + 1, undecided, index)
                except NoAnswerError:
                    undecided += 1
        return Scanned(len(digits.index), undecided)
