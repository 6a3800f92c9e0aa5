"""The features of a Spanish verb beside its English source. Stored models depend on them."""
