"""The phase diagram: a region of parameters, cut into cells on which a variance has one order of growth."""
