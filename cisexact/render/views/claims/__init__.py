"""These views show verdicts, proofs and counterexamples."""
