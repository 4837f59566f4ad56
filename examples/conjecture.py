"""From a conjecture to its smallest counterexample, and on to a LaTeX proof."""

import cisexact as cx

conjecture = "Var(PDIS) <= Var(IS)"  # "Per-decision weights never do worse."

found = cx.search(refute=conjecture)
proof = found.proof()
assert cx.verify(cx.certificate(proof)).verdict == "verified"

print(f"% The smallest of {found.examined} models examined: {found.states} state, T = {found.horizon}.")
print(cx.latex_proof(proof))
