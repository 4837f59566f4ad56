"""Proofs and counterexamples: at one model, over its parameters, or over every horizon."""
