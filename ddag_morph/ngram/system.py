"""A trained N-gram system."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ddag_morph.ngram.decoding.scoring import EncodedSource, ModelArrays
from ddag_morph.ngram.detokenization import apply_joiners
from ddag_morph.ngram.distortion import DistortionModel
from ddag_morph.ngram.language_model import LanguageModel
from ddag_morph.ngram.truecasing import capitalize_sentences
from ddag_morph.ngram.tuple_table import TupleTable
from ddag_morph.ngram.vocabulary import UNKNOWN, index_words
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.languages import lowercase_text
from morphdata.numeric.arrays import Array
from morphdata.validation.language import LanguageProfile

# Format 1 splits amounts and words at inner punctuation, and uses Unicode's default case mappings.
FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class Components:
    """Everything that is estimated from the training corpus. Source words are lowercase."""

    source_vocabulary: list[str]
    target_vocabulary: list[str]
    tag_by_source_word: Array
    tag_by_target_word: Array
    table: TupleTable
    distortion: DistortionModel
    tuples: LanguageModel
    target_words: LanguageModel
    source_tags: LanguageModel
    target_tags: LanguageModel
    # The languages whose case mappings apply. None selects Unicode's defaults.
    source_casing: str | None = None
    target_casing: str | None = None

    @property
    def language_models(self) -> dict[str, LanguageModel]:
        """By feature name, in the order of `ModelArrays`."""
        return {
            "tuples": self.tuples,
            "target_words": self.target_words,
            "source_tags": self.source_tags,
            "target_tags": self.target_tags,
        }

    @cached_property
    def arrays(self) -> ModelArrays:
        models = [model.arrays for model in self.language_models.values()]
        return ModelArrays._make([self.table.arrays, *models, self.tag_by_target_word])

    @cached_property
    def _source_ids(self) -> dict[str, int]:
        return index_words(self.source_vocabulary)

    def encode_source(self, text: TokenizedCorpus) -> EncodedSource:
        words = (lowercase_text(word, self.source_casing) for word in text.types)
        ids = np.array([self._source_ids.get(word, UNKNOWN) for word in words], np.int32)[text.ids]
        encoded = TokenizedCorpus(self.source_vocabulary, ids, text.lengths)
        distortion = self.distortion.compute_log_probabilities(encoded, self.tag_by_source_word)
        return EncodedSource(ids.astype(np.int64), self.tag_by_source_word[ids], distortion)

    def validate(self) -> None:
        """Check the indices, because the JIT-compiled loops have no bounds checks."""
        self.table.validate(len(self.target_vocabulary))
        self.distortion.validate()
        for model in self.language_models.values():
            model.validate()
        sizes = self.tuples.vocabulary_size, self.target_words.vocabulary_size
        if sizes != (expected := (len(self.table), len(self.target_vocabulary))):
            raise ValueError(f"tuples and target_words have {sizes} unigrams; expected {expected}")
        for side, words, tags, model in (
            ("source", self.source_vocabulary, self.tag_by_source_word, self.source_tags),
            ("target", self.target_vocabulary, self.tag_by_target_word, self.target_tags),
        ):
            tag_count = model.vocabulary_size
            if tags.shape != (len(words),) or not 0 <= tags.min() <= tags.max() < tag_count:
                raise ValueError(f"{side}_tag_of must have {len(words)} tag ids below {tag_count}")


@dataclass(frozen=True)
class System:
    components: Components
    weights: dict[str, float]
    has_capitals: bool  # Whether sentences start with a capital.
    source_profile: LanguageProfile | None
    tuning_scores: list[float]  # BLEU on the validation text in each iteration.
    signature: str
    format_version: int = FORMAT_VERSION

    def detokenize(self, words: Iterable[str]) -> str:
        """Join words of the target vocabulary, with the training text's spacing and capitals."""
        if self.has_capitals:
            words = capitalize_sentences(words, self.components.target_casing, self.format_version)
        return apply_joiners(words)
