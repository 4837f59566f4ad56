"""These commands derive a formula."""
