import pytest


@pytest.fixture(autouse=True)
def _checks_without_a_worker(monkeypatch):
    """With free parameters each claim would start a process of its own, whose only use is to be stopped in time."""
    monkeypatch.setattr("cisexact.claims.checking.settling.with_timeout", lambda _, work: work())
