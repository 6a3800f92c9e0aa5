"""File input and output: text, archives, alignments, records and atomic writes."""
