"""A module for each of `tsg bench …`, `tsg proof` and `tsg train`."""
