"""A trained model, and its serialization."""
