"""The routes among which `cisexact.engines.plan` chooses. Each says when it applies, what it costs and how it runs."""
