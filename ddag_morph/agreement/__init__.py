"""A learned model of which words must agree, and decoding under its constraints."""
