import pytest

import cisexact as cx

pytestmark = pytest.mark.filterwarnings("ignore::cisexact.CoverageWarning")

A, COIN = cx.load("counterexample-a"), cx.load("coin")


def prove(*arguments, **options):
    return cx.prove(*arguments, timeout=None, **options)


@pytest.mark.parametrize("export", [cx.certificate, cx.latex_proof, cx.python_script])
def test_a_claim_of_ones_own_is_never_exported_as_a_built_in_one(export):
    claim = cx.Claim("theorem-6", "1 <= 2", cx.Bound(lambda facts, t: 1, "<=", lambda facts, t: 2))
    with pytest.raises(cx.InputError, match="only built-in"):
        export(prove(A, claim, 2))


@pytest.mark.parametrize("export", [cx.latex_proof, cx.python_script])
@pytest.mark.parametrize(
    ("question", "reason"), [((A, "theorem-1", 2), "undecided"), ((COIN, "Var(ON) < T", 3000), "2,000 steps")]
)
def test_an_export_that_cannot_be_made_says_why(export, question, reason):
    with pytest.raises(cx.NoAnswerError, match=reason):
        export(prove(*question))
