"""This plugin makes pytest collect ``*.cisexact.toml`` files as tests, one for each claim.

pytest loads this in every project of the environment, so the rest of the package is imported only once a file is found.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from cisexact.errors import CisexactError

if TYPE_CHECKING:
    from cisexact.model.model import Model


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return ModelFile.from_parent(parent, path=file_path) if file_path.name.endswith(".cisexact.toml") else None


class ModelFile(pytest.File):
    """The claims that the file lists, or else the twelve theorems, judged as its ``check`` key asks."""

    def collect(self) -> Iterator[pytest.Item]:
        from cisexact.claims.registry import theorems
        from cisexact.model.loading import exact_model

        try:
            model = exact_model(self.path)
        except CisexactError as error:
            raise self.CollectError(str(error)) from None
        for claim in dict.fromkeys(model.claims or theorems()):
            yield ClaimItem.from_parent(self, name=claim, model=model)


class ClaimItem(pytest.Item):
    def __init__(self, *, model: "Model", **arguments: Any) -> None:
        super().__init__(**arguments)
        self.model = model

    def runtest(self) -> None:
        from cisexact.claims.checking.check import check

        try:
            (judgment,) = check(self.model, self.name).claims.values()
        except CisexactError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        self.user_properties.append(("verdict", judgment.summary))
        if judgment.verdict == "holds":
            return
        if not self.model.claims:  # Nobody asked for this claim by name.
            if judgment.verdict == "not-applicable":
                pytest.skip(judgment.summary)
            if judgment.known_false:
                pytest.xfail(judgment.summary)
        pytest.fail(judgment.summary, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
