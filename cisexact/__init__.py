"""cisexact computes exact variances for off-policy evaluation. Start with `load`, `variance` and `prove`.

The public names are listed in ``__init__.pyi`` and imported on first use, so that ``import cisexact`` costs nothing.
"""

from typing import Any

import lazy_loader

from cisexact import display

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _render(result: Any, format: str) -> str:
    from cisexact.render import render

    return render(result, format)


display.renderer = _render
