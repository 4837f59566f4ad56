"""Dense models with decimals: Var(PDIS) beside Storm, Var(SIS) beside a plain FLINT loop, and Var(DRL) beside SIS."""

from importlib import import_module

from harness import Check, duration, equal, measure_in_turns, memory
from peers.dense import dense, plain_var_sis, storm_var_pdis

import cisexact as cx
from cisexact.model.chains.marginals import _moves_matrix

# States, actions, digits and horizon.
PDIS = [(10, 3, 2, 300), (20, 4, 2, 100), (50, 4, 3, 30)]
SIS = [(10, 3, 2, 100), (20, 4, 2, 40), (50, 4, 3, 10)]


def our_call(estimator, states, actions, digits, horizon, engine="auto"):
    _moves_matrix.cache_clear()  # Or the timed call would pay for freeing the model of an earlier run.
    moments, model = cx.moments, cx.from_arrays(**dense(states, actions, digits), layout="SAS")
    return lambda: moments(model, estimator, horizon, engine=engine).exact.variance


def peer_call(peer, states, actions, digits, horizon):
    if peer is storm_var_pdis:
        import_module("peers.storm_ring")  # so that it is not timed
    arrays = dense(states, actions, digits)
    return lambda: peer(arrays, digits, horizon)


def row(estimator, work, ours, name, other, target, answers):
    ratio = other.seconds / ours.seconds
    return {
        "Work": f"{estimator}, dense{work[:3]}, T = {work[3]}",
        "cisexact": duration(ours.seconds),
        "Beside": name,
        "Its time": duration(other.seconds),
        "Speed-up": f"{ratio:.2f}×",
        "Target": Check(f"{target:.2g}×", ratio >= target),
        "Peak memory": memory(ours),
        "Answers": answers,
    }


def rows():
    for work in SIS:
        sides = (our_call, "SIS"), (peer_call, plain_var_sis), (our_call, "DRL")
        sis, loop, drl = measure_in_turns(*(side + work for side in sides))
        yield row("SIS", work, sis, "the plain loop", loop, 1.5, equal(sis.answer, loop.answer))
        followed = our_call("DRL", *work, "recursion")()
        yield row("DRL", work, drl, "SIS", sis, 1 / 3, equal(drl.answer, followed))
    for work in PDIS:
        ours, storm = measure_in_turns((our_call, "PDIS", *work), (peer_call, storm_var_pdis, *work))
        yield row("PDIS", work, ours, "Storm", storm, 5, equal(ours.answer, storm.answer))
