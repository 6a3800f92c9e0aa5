"""Run a model on a text, and store one vector for each word and layer."""
