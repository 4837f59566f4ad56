"""A result shows itself by calling the hook that this module holds.

Notebooks look for display methods on the result, but the views import the results, so a result cannot import its view.
The package's ``__init__``, which is above both, fills this hook.
"""

from collections.abc import Callable
from typing import Any

renderer: Callable[[Any, str], str]
