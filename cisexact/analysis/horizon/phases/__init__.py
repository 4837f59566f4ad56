"""A phase diagram cuts a region of parameters into cells where a variance has one growth order. Start at `diagram`."""
