"""The variances of IS, PDIS, SIS and ON by plain recursions in float64, with no care for overflow."""

import numpy as np


def variances(columns, start, target, behavior, horizon, names):
    """``columns`` are state, action, next, probability and reward, for the states that are not terminal."""
    state, action, following, chance, reward = columns
    ratio = np.divide(target, behavior, out=np.zeros_like(target), where=behavior > 0)

    def kernel(policy, power):
        matrix = np.zeros((len(start), len(start)))
        np.add.at(matrix, (state, following), policy[state, action] * chance * reward**power)
        return matrix

    plain, squared, sampled = ([kernel(p, k) for k in range(3)] for p in (target, target * ratio, behavior))
    ended = ~np.isin(np.arange(len(start)), state)
    found = {}
    with np.errstate(all="ignore"):
        for name in names:
            if name == "SIS":
                found[name] = _sis(start, plain, squared, sampled, horizon)
                continue
            first = plain if name == "ON" else squared
            mass, cross, value, second = np.ones(len(start)), *np.zeros((3, len(start)))
            for _ in range(horizon):
                later = cross if name == "IS" else value
                second = first[2] @ mass + 2 * (first[1] @ later) + first[0] @ second
                if name == "IS":
                    cross, mass = first[1] @ mass + first[0] @ cross, first[0] @ mass + ended
                value = plain[1].sum(axis=1) + plain[0] @ value
            found[name] = start @ second - (start @ value) ** 2
    return found


def _sis(start, plain, squared, sampled, horizon):
    target, behavior, partial, mean, second = start, start, 0 * start, 0, 0
    reward, square = plain[1].sum(axis=1), squared[2].sum(axis=1)
    for _ in range(horizon):
        weight = np.divide(target, behavior, out=np.zeros_like(start), where=behavior > 0)
        mean += target @ reward
        second += (target * weight) @ square + 2 * (partial * weight) @ reward
        target, behavior, partial = target @ plain[0], behavior @ sampled[0], partial @ sampled[0] + target @ plain[1]
    return second - mean**2
