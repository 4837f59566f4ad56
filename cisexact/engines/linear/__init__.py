"""This engine finds the moments of estimators that are linear recurrences along the episode.

Start with `recursion`. It calls `tracing` for the update's matrices, and `lifting` for those of the moments.
"""
