"""Models that can be run: fairseq checkpoints and Hugging Face models, behind one protocol."""
