"""What the toolkit's packages share: text, corpora, labels and the dump format."""
