"""The built-in claims. The numbering is that of Liu, Bacon and Brunskill (ICML 2020)."""
