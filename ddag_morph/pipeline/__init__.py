"""The commands: simplifying text, training on it, restoring it and correcting it."""
