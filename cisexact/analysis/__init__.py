"""The questions that users ask, each answered by an immutable result."""
