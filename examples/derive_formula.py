"""Derive the variance of PDIS on the circle, in the policy parameter p and the horizon T, and print it as LaTeX."""

import cisexact as cx

circle = cx.load("circle").free("p")
general = cx.formula(circle, "PDIS")
print(rf"\[ \operatorname{{Var}}(\mathrm{{PDIS}}) = {general.latex} \]")
print(f"% for T >= {general.valid_from} and {', '.join(general.valid_where)}")

for equation in general.degenerate_where:
    print(f"% except where {equation}:")
    print(rf"\[ \operatorname{{Var}}(\mathrm{{PDIS}}) = {cx.formula(circle, 'PDIS', where=equation).latex} \]")
