"""Hugging Face's models, through transformers: the extra `hf`."""
