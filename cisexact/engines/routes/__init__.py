"""`cisexact.engines.plan` chooses among these routes. Each says when it applies, what it costs and how it runs."""
