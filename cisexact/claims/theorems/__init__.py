"""This package holds the built-in claims, numbered as in Liu, Bacon and Brunskill (ICML 2020).

Start at `cisexact.claims.registry`, which lists them.
"""
