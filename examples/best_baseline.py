"""Find the constant baseline b that gives the policy gradient its least variance, exactly.

REINFORCE with a baseline is the gradient of ρ_{1:T} (G - b). Its mean is dv/dp for every b, since ρ_{1:T} has mean 1.
"""

import cisexact as cx


def update(x, step):
    weight = x["weight"] * step.ratio
    return {"weight": weight * step.discount, "total": x["total"] * step.ratio + weight * step.reward}


centred = cx.Estimator("centred", recurrence=cx.Recurrence({"weight": 1, "total": "-b"}, update, "total"))
reinforce = cx.gradient(centred, "p")

# With q = p the data are on policy. The behavior is held fixed when the target is differentiated.
model = cx.load("coin").at(p="3/4", q="3/4").declare("b", "(-inf, inf)").replace(horizon=4)

found = cx.moments(model, reinforce)
print("dv/dp =", found.value, "and the bias is", found.bias)
print("Var =", found.variance)
print(cx.optimize(model, "Var(centred)", estimators=[reinforce]))
