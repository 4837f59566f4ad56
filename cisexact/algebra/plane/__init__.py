"""A region of one or two parameters, cut exactly into the cells on which polynomials keep their signs."""
