"""Labels for words: from lexicons, taggers, treebanks, tables and label files."""

from morphdata.annotation.label_sources import Lexicon, Treebank
from morphdata.annotation.labels import LabelTable, TokenLabels
from morphdata.annotation.tagged_lexicon import TaggedLexicon

__all__ = ["LabelTable", "Lexicon", "TaggedLexicon", "TokenLabels", "Treebank"]
