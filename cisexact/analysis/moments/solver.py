"""Moved to `cisexact.engines.solver`."""

from cisexact.engines.question import Engine
from cisexact.engines.routes.histories import distinctness
from cisexact.engines.solver import Solver

__all__ = ["Engine", "Solver", "distinctness"]
