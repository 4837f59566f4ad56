"""Models examined per second by searches that find nothing, beside a loop over cx.variance on a sample of them."""

from harness import Check, duration, measure, memory

import cisexact as cx
from cisexact.claims.searching.space import Space, read_numbers

TARGET = 50
ORDERING = "Var(IS) < Var(SIS) < Var(PDIS) < 0"
TIES = "Var(IS) < Var(PDIS) and Var(PDIS) < Var(IS)"  # Every exact tie must go to exact arithmetic.
SMALL, LARGE = "1/2,1/3,2/3,1/4,3/4", "1/2,1/3,2/3,1/4,3/4,1/5,2/5,3/5,4/5"
SAMPLE = 500


def search_call(statement, probabilities):
    return lambda: cx.search(statement, probabilities=probabilities).examined


def loop_call(names):
    numbers = read_numbers("rewards", "0,1"), read_numbers("probabilities", SMALL)
    block = Space(2, 2, 2, *numbers, False, False, read_numbers("discount", 1)[0]).blocks[-1]
    indices = block.decode(0, block.size).index
    documents = [block.model(int(index)).to_dict() for index in indices[:: len(indices) // SAMPLE][:SAMPLE]]
    return lambda: [[cx.variance(model, name) for name in names] for model in map(cx.load, documents)] and SAMPLE


def rows():
    for title, statement, names in (
        ("three variances", ORDERING, ("IS", "SIS", "PDIS")),
        ("ties", TIES, ("IS", "PDIS")),
    ):
        loop = measure(loop_call, names)
        for probabilities in (SMALL, LARGE):
            ours = measure(search_call, statement, probabilities)
            rate = ours.answer / ours.seconds
            ratio = rate / (SAMPLE / loop.seconds)
            yield {
                "Statement": title,
                "Models": f"{ours.answer:,}",
                "Time": duration(ours.seconds),
                "Per second": f"{rate:,.0f}",
                "Loop": f"{SAMPLE / loop.seconds:,.0f}",
                "Speed-up": Check(f"{ratio:.0f}×", ratio >= TARGET),
                "Peak memory": memory(ours),
            }
