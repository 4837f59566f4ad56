"""ICU-Sepsis (Choudhary, Gupta and Thomas) is read from the arrays of ``icu-sepsis``, without importing it."""

from dataclasses import replace
from importlib.metadata import PackageNotFoundError, distribution

from cisexact.errors import InputError
from cisexact.model.arrays.array_model import ArrayModel
from cisexact.model.io.array_files import read_npz
from cisexact.model.loading.arrays import from_arrays
from cisexact.model.parts.definition import uniform_notes

_TERMINAL = (713, 714, 715)  # Death, survival, and the absorbing state after them.
_STEP_LIMIT = 500


def icu_sepsis() -> ArrayModel:
    """With the clinicians' policy as the target, and a uniform behavior."""
    try:
        arrays = read_npz(str(distribution("icu-sepsis").locate_file("icu_sepsis/envs/assets/dynamics.npz")))
    except PackageNotFoundError:
        raise InputError("this model needs its package. Install it with: pip install icu-sepsis") from None
    transitions, rewards, start, expert = (arrays[key] for key in ("tx_mat", "r_mat", "d_0", "expert_policy"))
    model = from_arrays(
        transitions,
        rewards,
        start,
        expert,
        "uniform",
        layout="SAS",
        terminal=_TERMINAL,
        horizon=_STEP_LIMIT,
        name="icu-sepsis",
    )
    assert isinstance(model, ArrayModel)
    return replace(model, remarks=uniform_notes("ICU-Sepsis", ["behavior"]))
