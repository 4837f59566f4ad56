"""Arguments that a sequence whose recurrence holds parameters is never negative."""
