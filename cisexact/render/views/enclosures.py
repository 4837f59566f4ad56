"""Moved to `cisexact.render.views.moments`."""

from cisexact.render.views.moments import comparison, moments

__all__ = ["comparison", "moments"]
