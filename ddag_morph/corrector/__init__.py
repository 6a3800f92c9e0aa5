"""The corrector: a tagger that chooses among the forms of each word's own paradigms."""
