"""Code that reads or changes a model's states while it runs."""
