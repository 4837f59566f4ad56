"""These modules find the linear recurrence of a sequence, and from it the closed form and the limit.

Start with `recurrent`, which defines the type of such a sequence.
"""
