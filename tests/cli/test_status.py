import pytest

from cisexact.cli.commands.compute import variance
from cisexact.cli.status import Status, worst
from cisexact.engines.solver import Solver
from cisexact.errors import LimitError, NoAnswerError


@pytest.mark.parametrize(("mixed", "status"), [([], 0), ([0, 3], 3), ([3, 1, 0], 1), ([1, 2, 3], 2)])
def test_mixed_outcomes(mixed, status):
    assert worst(map(Status, mixed)) == status


@pytest.mark.parametrize(
    ("error", "options", "status"),
    [(LimitError, "", 0), (NoAnswerError, "", 0), (LimitError, "-e IS,SIS", 2), (NoAnswerError, "-e IS,SIS", 3)],
)
def test_an_estimator_without_an_answer(run, monkeypatch, error, options, status):
    real = Solver.exact

    def refuse_sis(solver, estimator, *more):
        if estimator.name == "SIS":
            raise error("the reason")
        return real(solver, estimator, *more)

    monkeypatch.setattr(Solver, "exact", refuse_sis)
    output = run(f"variance counterexample-a {options}", status).output
    assert output.count("the reason") == 1
    assert "3/25" in output
    assert f"SIS has no {'exact ' * (error is LimitError)}answer: the reason" in output


@pytest.mark.parametrize(
    ("error", "status"), [(KeyboardInterrupt, 130), (MemoryError, 2), (NoAnswerError, 3), (ZeroDivisionError, 70)]
)
def test_only_a_defect_prints_a_traceback(run, monkeypatch, error, status):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(variance, "compare", fail)
    assert ("Traceback" in run("variance counterexample-a", status).stderr) == (status == 70)
