"""Moved to `cisexact.render.views.moments`."""

from cisexact.render.views.moments import comparison as limits, moments as limit

__all__ = ["limit", "limits"]
