"""The clinicians' policy on ICU-Sepsis, evaluated from uniform actions. Needs: pip install icu-sepsis

The variances of IS and PDIS are far beyond float64, and every bound is certified.
"""

import cisexact as cx

model = cx.load("icu-sepsis")
result = cx.compare(model, arithmetic="interval")
print(model, result, sep="\n\n")
assert all(one.variance.digits >= 9 for one in result.estimators.values())
