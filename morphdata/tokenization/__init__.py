"""Tokenizers that return tokens with character offsets: see `tokens.BaseTokenizer`."""
