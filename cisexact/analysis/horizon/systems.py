"""Moved to `cisexact.engines.plan`."""

from cisexact.engines.plan import moment_systems
from cisexact.engines.question import MomentSystems

__all__ = ["MomentSystems", "moment_systems"]
