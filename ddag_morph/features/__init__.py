"""Feature extraction: from blocks of sentence pairs to the input matrices of the SVMs."""
