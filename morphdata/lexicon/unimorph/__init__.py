"""UniMorph's tags, translated into those of Universal Dependencies."""

from morphdata.lexicon.unimorph.tagset import UniMorphTagset

__all__ = ["UniMorphTagset"]
