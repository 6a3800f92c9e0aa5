"""The decoder: from a source line to its n best translations."""
