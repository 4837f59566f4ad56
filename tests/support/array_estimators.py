"""Plain array versions of eight estimators, as a library would write them, and faults to plant in their text."""

import numpy as np

SOURCE = """
def estimator(data):
    T, gamma = data["step_per_trajectory"], real(data["gamma"])
    rows = np.arange(len(data["action"]))
    def grid(column):
        return np.asarray(column, dtype=real).reshape(-1, T)
    dist, table = data["evaluation_policy_action_dist"], data["state_action_value_prediction"]
    pi, mu, r = grid(dist[rows, data["action"]]), grid(data["pscore"]), grid(data["reward"])
    q, v = grid(table[rows, data["action"]]), grid((dist * table).sum(axis=1))
    done, padding, cut = (data[key].reshape(-1, T) for key in ("done", "padding", "truncated"))
    ratio = pi / mu
    rho = np.exp(np.log(ratio).cumsum(axis=1)) if logs else ratio.cumprod(axis=1)
    w = grid(data["state_action_marginal_importance_weight"])
    discount = gamma ** np.arange(T, dtype=real)
    def normalized(x):
        mean = x.mean(axis=0)
        return x / np.where(mean > 0, mean, 1)
    whole = rho[:, -1:]
    weight = {"IS": whole, "WIS": normalized(whole), "SIS": w, "DRL": w, "PDIS": rho, "DR": rho}.get(name)
    weight = normalized(rho) if weight is None else weight
    terms = weight * r
    if "DR" in name:
        before = np.hstack([np.ones_like(r[:, :1]), weight[:, :-1]])
        terms = weight * (r - q) + before * v
    values = (discount * terms).sum(axis=1)
    return values.mean()
"""
NAMES = ("IS", "PDIS", "SIS", "DR", "DRL", "WIS", "WPDIS", "WDR")

RATIO, RHO, TERMS, VALUES = "ratio = pi / mu", "ratio.cumprod(axis=1)", "terms = weight * r", "values.mean()"
DISCOUNT, CRITIC = "gamma ** np.arange(T, dtype=real)", "weight * (r - q) + before * v"
MARGINAL, DIVISION = 'grid(data["state_action_marginal_importance_weight"])', "x / np.where(mean > 0, mean, 1)"

# Each fault is the estimator, a piece of its text, and what stands there instead.
FAULTS = {
    "inverted ratio": ("IS", RATIO, "ratio = mu / pi"),
    "ratio of logarithms": ("IS", RATIO, "ratio = np.where(padding, 1, np.log(pi) / np.log(mu))"),
    "no behavior": ("PDIS", RATIO, "ratio = pi"),
    "epsilon in the behavior": ("PDIS", RATIO, "ratio = pi / (mu + 1e-12)"),
    "behavior floored": ("IS", RATIO, "ratio = pi / np.maximum(mu, 1e-8)"),
    "target floored": ("PDIS", RATIO, "ratio = np.maximum(pi, 1e-8) / mu"),
    "zero target read as 1": ("IS", RATIO, "ratio = np.where(pi > 0, pi / mu, 1)"),
    "ratio clipped at 10": ("PDIS", RATIO, "ratio = np.minimum(pi / mu, 10)"),
    "ratio clipped at a million": ("DR", RATIO, "ratio = np.minimum(pi / mu, 1e6)"),
    "ratio rounded": ("IS", RATIO, "ratio = np.round(pi / mu, 6)"),
    "padding has ratio 0": ("IS", RATIO, "ratio = pi / mu * ~padding"),
    "padding reads the first step": ("WIS", RATIO, "ratio = np.where(padding, (pi / mu)[:, :1], pi / mu)"),
    "terminating ratio skipped": ("PDIS", RATIO, "ratio = np.where(done, 1, pi / mu)"),
    "first ratio skipped": ("WPDIS", RATIO, "ratio = pi / mu; ratio[:, 0] = 1"),
    "two actions assumed": (
        "IS",
        'grid(dist[rows, data["action"]])',
        'grid(dist[rows, np.minimum(data["action"], 1)])',
    ),
    "greedy action": ("PDIS", 'grid(dist[rows, data["action"]])', "grid(dist.max(axis=1))"),
    "product runs across episodes": ("PDIS", RHO, "ratio.cumprod().reshape(-1, T)"),
    "product down the batch": ("PDIS", RHO, "ratio.cumprod(axis=0)"),
    "product from the end": ("PDIS", RHO, "ratio[:, ::-1].cumprod(axis=1)[:, ::-1]"),
    "sum for product": ("IS", RHO, "ratio.cumsum(axis=1)"),
    "one ratio only": ("DR", RHO, "ratio"),
    "window of four": ("PDIS", RHO, "np.stack([ratio[:, max(0, t - 3) : t + 1].prod(axis=1) for t in range(T)], 1)"),
    "window of seven": ("IS", RHO, "np.stack([ratio[:, max(0, t - 6) : t + 1].prod(axis=1) for t in range(T)], 1)"),
    "weight clipped at 100": ("WIS", RHO, f"np.minimum({RHO}, 100)"),
    "weight clipped at e^20": ("IS", RHO, f"np.minimum({RHO}, np.exp(20))"),
    "weight floored at e^-20": ("PDIS", RHO, f"np.maximum({RHO}, np.exp(-20))"),
    "underflow": ("PDIS", RHO, "pi.cumprod(axis=1) / mu.cumprod(axis=1)"),
    "last ratio left out": ("IS", "rho[:, -1:]", "ratio[:, :-1].prod(axis=1, keepdims=True)"),
    "state ratio alone": ("SIS", MARGINAL, 'grid(data["state_marginal_importance_weight"])'),
    "action ratio twice": ("SIS", MARGINAL, f"{MARGINAL} * ratio"),
    "marginal ratios multiplied": ("DRL", MARGINAL, f"{MARGINAL}.cumprod(axis=1)"),
    "one start state assumed": ("DR", "before * v", "before * np.where(np.arange(T) == 0, v[0, 0], v)"),
    "discount from gamma": ("PDIS", DISCOUNT, f"gamma * {DISCOUNT}"),
    "no discount": ("DRL", DISCOUNT, "np.ones(T)"),
    "discount reversed": ("SIS", DISCOUNT, f"({DISCOUNT})[::-1]"),
    "discount stops falling": ("WIS", DISCOUNT, "gamma ** np.minimum(np.arange(T), 4)"),
    "discount runs across episodes": ("IS", DISCOUNT, "gamma ** rows.reshape(-1, T)"),
    "terminating reward lost": ("PDIS", TERMS, "terms = weight * r * ~done"),
    "reward at the time limit lost": ("SIS", TERMS, "terms = weight * r * ~cut"),
    "reward clipped to 1": ("IS", TERMS, "terms = weight * np.clip(r, -1, 1)"),
    "reward clipped to a million": ("PDIS", TERMS, "terms = weight * np.clip(r, -1e6, 1e6)"),
    "small rewards dropped": ("SIS", TERMS, "terms = weight * r * (abs(r) > 1e-8)"),
    "absolute reward": ("WIS", TERMS, "terms = weight * abs(r)"),
    "integer reward": ("WPDIS", TERMS, "terms = weight * r.astype(int)"),
    "reward a step late": ("PDIS", TERMS, "terms = weight * np.roll(r, 1, axis=1)"),
    "padding repeats a reward": ("IS", TERMS, "terms = weight * np.where(padding, np.roll(r, 1, axis=1), r)"),
    "return runs past the time limit": (
        "IS",
        TERMS,
        "terms = weight * (r + cut * gamma * np.append(r.ravel()[1:], 0).reshape(-1, T))",
    ),
    "Q ignored": ("DR", CRITIC, "weight * r"),
    "V left out": ("DRL", CRITIC, "weight * (r - q)"),
    "Q added": ("WDR", CRITIC, "weight * (r + q) - before * v"),
    "V under the present weight": ("DR", CRITIC, "weight * (r - q + v)"),
    "V unweighted": ("DRL", CRITIC, "weight * (r - q) + v"),
    "V for Q": ("DR", CRITIC, "weight * (r - v) + before * v"),
    "V discounted twice": ("DR", CRITIC, "weight * (r - q) + gamma * before * v"),
    "bootstrap at the time limit": ("DRL", CRITIC, f"{CRITIC} + cut * gamma * weight * v"),
    "terminating Q skipped": ("DR", CRITIC, "weight * (r - q * ~done) + before * v"),
    "V as a maximum": ("DR", "(dist * table).sum(axis=1)", "table.max(axis=1)"),
    "V as a plain mean": ("WDR", "(dist * table).sum(axis=1)", "table.mean(axis=1)"),
    "Q of the first action": ("DRL", 'table[rows, data["action"]]', "table[:, 0]"),
    "earlier weight wraps round": ("DR", "np.ones_like(r[:, :1])", "weight[:, -1:]"),
    "earlier weight not normalised": ("WDR", "weight[:, :-1]", "rho[:, :-1]"),
    "epsilon in the normaliser": ("WPDIS", DIVISION, "x / (mean + 1e-10)"),
    "0/0 is NaN": ("WIS", DIVISION, "x / mean"),
    "0/0 is the plain mean": ("WIS", DIVISION, "np.where(mean > 0, x / mean, 1)"),
    "normalised by the sum": ("WIS", "x.mean(axis=0)", "x.sum(axis=0)"),
    "one normaliser for all steps": ("WPDIS", "x.mean(axis=0)", "x.mean()"),
    "normalised by the median": ("WDR", "x.mean(axis=0)", "np.median(x, axis=0)"),
    "finished episodes leave the normaliser": ("WPDIS", "x.mean(axis=0)", "(x * ~padding).mean(axis=0)"),
    "batch summed": ("SIS", VALUES, "values.sum()"),
    "batch averaged twice": ("IS", VALUES, "values.mean() / len(values)"),
    "median of the batch": ("PDIS", VALUES, "np.median(values)"),
    "four episodes at most": ("DR", VALUES, "values[:4].mean()"),
    "episodes weighed by length": ("PDIS", VALUES, "np.average(values, weights=(~padding).sum(axis=1))"),
    "short episodes count as 0": ("IS", VALUES, "(values * ~padding.any(axis=1)).mean()"),
    "unfinished episodes count as 0": ("SIS", VALUES, "(values * done.any(axis=1)).mean()"),
    "Q clipped at 0": ("DR", CRITIC, "weight * (r - np.maximum(q, 0)) + before * v"),
    "absolute V": ("DRL", CRITIC, "weight * (r - q) + before * abs(v)"),
    "a sure action taken for padding": ("PDIS", TERMS, "terms = weight * r * (mu < 1)"),
    "behavior kept from 1": ("IS", RATIO, "ratio = np.where(padding, 1, pi / np.minimum(mu, 0.99))"),
    "ratios stop after ten steps": ("PDIS", RATIO, "ratio = np.where(np.arange(T) < 10, pi / mu, 1)"),
    "small discounts dropped": ("PDIS", TERMS, "terms = weight * r * (discount > 1e-4)"),
    "rewards stop after a hundred steps": ("PDIS", TERMS, "terms = weight * r * (np.arange(T) < 100)"),
    "result rounded": ("DRL", VALUES, "round(values.mean(), 10)"),
}


def build(name, old="", new="", real=np.float64, logs=False):
    assert not old or SOURCE.count(old) == 1
    names = {"np": np, "name": name, "real": real, "logs": logs}
    exec(SOURCE.replace(old, new), names)
    return np.errstate(all="ignore")(names["estimator"])
