"""A view is a function from a result to a `Document`. Each topic has a module, and `common` has what they share."""
