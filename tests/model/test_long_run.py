import pytest
import sympy
from flint import fmpq

from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import NoAnswerError
from cisexact.model.chains.long_run import long_run_law, recurrent_classes
from cisexact.model.chains.marginals import state_kernel
from cisexact.model.loading import load
from tests.support.models import random_model, ring, with_parameters, with_step


def test_a_fork_into_a_cycle_and_a_terminal_state():
    moves = [("s", "s", "1/2"), ("s", "x", "p/2"), ("s", "end", "(1-p)/2"), ("x", "y", 1), ("y", "x", 1), ("z", "z", 1)]
    rows = [{"state": s, "action": "a", "next": n, "probability": chance, "reward": 0} for s, n, chance in moves]
    policies = {"target": "uniform", "behavior": "uniform"}
    model = load({"start": "s", "terminal": ["end"], "parameters": {"p": "(0, 1)"}, "transitions": rows, **policies})
    x, y, end = map(model.states.index, ("x", "y", "end"))
    p = variable("p")
    assert recurrent_classes(model, "target") == ((x, y), (end,))
    assert long_run_law(model, "target") == {x: p / 2, y: p / 2, end: 1 - p}


@pytest.mark.parametrize("seed", range(40))
def test_the_law_is_the_start_projected_on_the_fixed_space(seed):
    model = load(random_model(seed, states=5, coverage=False))
    kernel, size = state_kernel(model.table(1), "behavior"), len(model.states)
    gap = sympy.Matrix(size, size, lambda i, j: sympy.Rational(str(kernel[i].get(j, 0)))) - sympy.eye(size)
    right, left = sympy.Matrix.hstack(*gap.nullspace()), sympy.Matrix.hstack(*gap.T.nullspace()).T
    start = sympy.Matrix(1, size, lambda _, j: sympy.Rational(str(dict(model.start).get(j, 0))))
    expected = {state: str(mass) for state, mass in enumerate(start * right * (left * right).inv() * left) if mass}
    assert {state: str(mass) for state, mass in long_run_law(model, "behavior").items()} == expected


@pytest.mark.parametrize("seed", range(20))
def test_parameters_agree_with_numbers(seed):
    model = load(with_parameters(random_model(seed, states=5)))
    law = long_run_law(model, "target")
    at = {state: mass if isinstance(mass, fmpq) else mass.at({"p": fmpq(1, 3)}) for state, mass in law.items()}
    assert at == long_run_law(model.at(p="1/3"), "target")


def test_probabilities_that_depend_on_the_step():
    with pytest.raises(NoAnswerError, match="depend on the step"):
        long_run_law(load(with_step(ring(3, p="1/3") | {"target": {"*": {"right": 1, "left": 0}}})), "target")
