"""This package answers what the built-in claims ask of an array model, by exact tests on its graph and by enclosures.

Start at `chain`.

These modules need SciPy, so each is imported only when it is first used.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from cisexact.claims.theorems.arrays import chain as chain, long_run as long_run, steps as steps
else:
    __getattr__, _, _ = lazy_loader.attach(__name__, ["chain", "long_run", "steps"])
