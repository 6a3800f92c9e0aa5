"""morph-smt: translation with an N-gram model of bilingual tuples (Mariño et al., 2006)."""
