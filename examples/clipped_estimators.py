"""Two estimators of your own, in a few lines each. They work in every command:

cisexact variance coin --set p=11/20 -T 100 -e IS,examples/clipped_estimators.py:masked
cisexact formula coin -e examples/clipped_estimators.py:retrace
"""

import cisexact as cx

# A whole-sequence mask drops an episode whose weight passes 3. Histories with equal weights are merged.
weight = cx.Statistic(1, lambda product, step: product * step.ratio)
masked = cx.Estimator("masked", scaled=cx.Scaled(weight, lambda w: w if w <= 3 else 0))


def prepare_retrace(model, horizon):
    """Retrace(λ) is DR with the trace λ min(1, ρ) for each ratio. Here Q is the same everywhere, and so V = Q."""
    decay, q = cx.setting("9/10", model), cx.setting("1/2", model)

    def update(x, step):
        if step.action is None:
            return {}
        trace = x["trace"] * decay * min(1, step.ratio)
        return {"trace": trace * step.discount, "total": x["total"] + trace * (step.reward - q) + x["trace"] * q}

    return cx.Estimator("retrace", recurrence=cx.Recurrence({"trace": 1, "total": 0}, update, "total"))


retrace = cx.Estimator("retrace", prepare=prepare_retrace)

if __name__ == "__main__":
    found = cx.moments(cx.load("coin").at(p="11/20"), masked, horizon=100)
    print(f"At T = 100 the mask has mean {float(found.mean):.4f}, and the value is {found.value}.")
    print("The variance of Retrace tends to", cx.variance("coin", retrace, "inf"))
