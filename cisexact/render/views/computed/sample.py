"""This view shows the exact answers that go with a sample of episodes."""

from cisexact.analysis.auditing.sampling import Sample
from cisexact.render.document import Document, Remark
from cisexact.render.views.computed.moments import comparison


def sample(result: Sample) -> Document:
    return comparison(result.exact) + Document(Remark(f"The episodes were drawn with seed {result.seed}."))
