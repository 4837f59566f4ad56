"""One module a topic. A view is a function from a result to a `Document`."""
