from cisexact.algebra.regions.conditions import COMPARISONS, Condition as Atom, value_at

__all__ = ["COMPARISONS", "Atom", "value_at"]
