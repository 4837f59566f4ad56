"""This module provides a cached property that takes no lock.

Python 3.11 guards each such property with one lock for all instances. A thread that holds it and waits for
`working_precision` would block for ever a thread that holds the precision and wants the property. Later versions of
Python have no such lock. Without it two threads may compute the same value, which is harmless.
"""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance, owner=None):
            return self if instance is None else vars(instance).setdefault(self.attrname, self.func(instance))
