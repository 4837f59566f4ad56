"""NumPy's files are read here, and never with pickle, which could run code."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from cisexact import budget
from cisexact.errors import InputError


def read_npz(path: str | os.PathLike[str]) -> dict[str, NDArray[np.generic]]:
    with _readable(".npz", "savez"), zipfile.ZipFile(path) as archive:
        budget.Cost(memory=sum(member.file_size for member in archive.infolist())).check("its arrays")
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }


def read_npy(path: str | os.PathLike[str]) -> NDArray[np.generic]:
    with _readable(".npy", "save"), open(path, "rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


@contextmanager
def _readable(kind: str, function: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"it is not a {kind} file of plain arrays ({error}). Write numbers with numpy.{function}; "
            "arrays of Python objects are never unpickled."
        ) from None
