"""The sequence of a linear system."""

from cisexact.algebra.linear.linear_system import LinearSystem
from cisexact.algebra.linear.powers import generating_function
from cisexact.algebra.numbers.exact import ZERO
from cisexact.algebra.numbers.polynomials import monic_factors, stripped
from cisexact.algebra.sequences.recurrent import ROOT_ZERO, Recurrent


def recurrent_of(system: LinearSystem) -> Recurrent:
    above, below = generating_function(system)
    order = max(len(above), len(below) - 1)
    powers = dict(sorted(monic_factors(below[::-1]), key=lambda pair: len(pair[0])))
    powers |= {ROOT_ZERO: order + 1 - len(below)} if order >= len(below) else {}
    return Recurrent(tuple(stripped([ZERO] * (order - len(above)) + list(above[::-1]))), powers)
