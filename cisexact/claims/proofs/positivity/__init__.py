"""This package proves that a sequence whose recurrence holds parameters is never negative. Start at `goals`."""
