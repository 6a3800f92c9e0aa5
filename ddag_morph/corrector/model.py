"""A trained corrector."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ddag_morph.corrector.analyzer import CorrectorAnalyzer
from ddag_morph.corrector.calibration import Calibration
from ddag_morph.corrector.encoder import TunableEncoder, TunableEncoderLoader
from ddag_morph.corrector.exemptions import is_exempt
from ddag_morph.corrector.features import BatchBuilder, Line, find_changed_features, group_lines
from ddag_morph.corrector.network import Network
from ddag_morph.corrector.rescoring import (
    MAX_LOG_RATIO,
    Prediction,
    compute_log_ratios,
    is_rescorable,
)
from ddag_morph.encoder_origin import EncoderOrigin
from morphdata.corpus.sentences import TokenizedCorpus
from morphdata.errors import InputError
from morphdata.numeric.arrays import Array

_MAX_LINE_WORDS, _BATCH_WORDS, _CHUNK_LINES = 90, 2_000, 1_000
_MAX_PASSES, _NEIGHBORHOOD_WORDS = 6, 8
# The predicate of a changed pronoun need not reach the threshold, or it would be left disagreeing.
_PREDICATE_DISTANCE, _MIN_PREDICATE_LOG_ODDS = 5, -1.0
_MIN_LOG_ODDS = -3.0  # A less likely form is never a correction, and is left out of calibration.


class Correction(NamedTuple):
    """A new form for a token, before its effects on the spelling of its neighbors."""

    text: str
    tag: str  # Only `DET` matters, since determiners contract.
    features: tuple[str, ...]  # Those that change, such as `gender`.
    confidence: float | None


@dataclass
class Corrector:
    builder: BatchBuilder
    network: Network
    calibration: Calibration = field(default_factory=Calibration)
    rescoring: Calibration | None = None  # If the encoder is a masked language model.
    reads_source: bool = False
    encoder_origin: EncoderOrigin | None = None
    adapter: dict[str, Array] = field(default_factory=dict)  # All that fine-tuning has changed.
    encoder: TunableEncoder | None = None  # Set by `attach_encoder`.

    @property
    def analyzer(self) -> CorrectorAnalyzer:
        return self.builder.analyzer

    def attach_encoder(self, load_encoder: TunableEncoderLoader | None, device: str | None) -> None:
        """Load the pretrained model, if the corrector has one and it is not loaded yet."""
        if self.encoder_origin and not self.encoder:
            encoder = self.encoder_origin.load_model(load_encoder, device)
            encoder.load_adapter(self.adapter)
            self.encoder = encoder

    @property
    def threshold(self) -> float:
        return (self.rescoring or self.calibration).threshold

    def find_corrections(
        self,
        text: TokenizedCorpus,
        source: TokenizedCorpus | None,
        min_confidence: float | None = None,
    ) -> dict[int, Correction]:
        """Return the corrections by token index. `min_confidence` replaces the threshold.

        Either word of a disagreeing pair can repair it. So each pass changes only the likeliest
        word of a neighborhood, and the changed lines are tagged again.
        """
        if not self.calibration.is_fitted:
            raise InputError(
                "cannot correct: the model had too little text for calibration. Retrain with more"
            )
        threshold = self.threshold if min_confidence is None else min_confidence
        lines = list(split_lines(text, source if self.reads_source else None))
        starts = np.cumsum([0, *(len(line.words) for line in lines)]).tolist()
        corrections, pending = dict[int, Correction](), list(range(len(lines)))
        changed_pronouns: dict[int, tuple[str, ...]] = {}
        for _ in range(_MAX_PASSES):
            changed_indices: dict[int, list[int]] = {}
            scored = self.score_predictions([lines[index] for index in pending], threshold)
            for confidence, (pending_index, word_index, candidate, log_odds) in scored:
                line_index = pending[pending_index]
                token_index = starts[line_index] + word_index
                features = find_changed_features(candidate.old_bundles, candidate.new_bundles)
                first_index = token_index - min(word_index, _PREDICATE_DISTANCE)
                is_dependent = (
                    candidate.word_class in ("adjectives", "participles")
                    and log_odds > _MIN_PREDICATE_LOG_ODDS
                    and features in map(changed_pronouns.get, range(first_index, token_index))
                )
                if not (confidence > threshold or is_dependent) or token_index in corrections:
                    continue
                indices = changed_indices.setdefault(line_index, [])
                if any(abs(index - word_index) <= _NEIGHBORHOOD_WORDS for index in indices):
                    continue
                indices.append(word_index)
                if candidate.word_class == "pronouns":
                    changed_pronouns[token_index] = features
                tag = "DET" if candidate.word_class == "determiners" else ""
                corrections[token_index] = Correction(candidate.text, tag, features, confidence)
                words = list(lines[line_index].words)
                words[word_index] = candidate.text
                lines[line_index] = lines[line_index]._replace(words=words)
            pending = list(changed_indices)
        return corrections

    def score_predictions(
        self, lines: Sequence[Line], threshold: float
    ) -> list[tuple[float, Prediction]]:
        """Return the predictions with their confidences, in descending order of confidence.

        Those that cannot exceed `threshold` are not rescored by the language model.
        """
        predictions = list(self.predict_forms(lines))
        scores = np.array([prediction.log_odds for prediction in predictions])[:, None]
        confidences = self.calibration.compute_confidences(scores)
        if self.rescoring and self.encoder and self.encoder.compare_texts:
            scores = np.hstack([scores, np.full_like(scores, MAX_LOG_RATIO)])
            upper_bounds = self.rescoring.compute_confidences(scores)
            is_rescored = np.array([is_rescorable(item, lines) for item in predictions], bool)
            rows = np.flatnonzero(is_rescored & ((upper_bounds > threshold) | (scores[:, 0] > 0)))
            scores[rows, 1] = compute_log_ratios(
                self.analyzer, self.encoder.compare_texts, lines, [predictions[row] for row in rows]
            )
            confidences[is_rescored] = self.rescoring.compute_confidences(scores[is_rescored])
        return sorted(
            zip(confidences.tolist(), predictions, strict=True),
            key=lambda item: (-item[0], item[1].word_index),
        )

    def predict_forms(self, lines: Sequence[Line]) -> Iterator[Prediction]:
        """Yield each plausible replacement of a word, in no particular order."""
        if self.encoder_origin and not self.encoder:
            raise RuntimeError("the corrector has an encoder; call `attach_encoder` first")
        by_length = sorted(range(len(lines)), key=lambda index: len(lines[index].words))
        for start in range(0, len(lines), _CHUNK_LINES):
            indices = by_length[start : start + _CHUNK_LINES]
            for prediction in self._predict_chunk([lines[index] for index in indices]):
                yield prediction._replace(line_index=indices[prediction.line_index])

    def _predict_chunk(self, lines: Sequence[Line]) -> Iterator[Prediction]:
        states = self.encoder.compute_states(lines) if self.encoder else None
        starts = np.cumsum([0, *(len(line.words) for line in lines)])
        for indices in group_lines(lines, _BATCH_WORDS):
            batch = self.builder.build_batch([lines[index] for index in indices])
            if not len(batch.slot_positions):
                continue
            length = batch.word_bags.shape[1]
            rows = starts[indices][:, None] + np.arange(length)
            line_states = None if states is None else states[rows]
            logits, _ = self.network.score_candidates(batch, line_states)
            totals = np.logaddexp.reduce(logits, 1, keepdims=True, dtype=np.float64)
            log_probabilities = (logits - totals)[:, 1:].clip(max=-1e-12)
            log_odds = log_probabilities - np.log(-np.expm1(log_probabilities))
            for slot, column in np.argwhere(log_odds > _MIN_LOG_ODDS).tolist():
                row, word_index = divmod(int(batch.slot_positions[slot]), length)
                words = lines[indices[row]].words
                context = self.analyzer.list_contexts(words)[word_index]
                candidate = self.analyzer.list_candidates(context)[column]
                if not is_exempt(self.analyzer, words, word_index, candidate):
                    score = log_odds.item(slot, column)
                    yield Prediction(indices[row], word_index, candidate, score)


def split_lines(text: TokenizedCorpus, source: TokenizedCorpus | None) -> Iterator[Line]:
    """Yield the nonempty lines. Long ones are split at punctuation, and their source evenly."""
    sources = source.iter_word_lists() if source else iter(())
    for words in text.iter_word_lists():
        source_words, bounds = next(sources, []), [0]
        while len(words) - bounds[-1] > _MAX_LINE_WORDS:
            ends = range(bounds[-1] + _MAX_LINE_WORDS, bounds[-1] + _MAX_LINE_WORDS // 4, -1)
            bounds.append(
                max(ends, key=lambda end: (words[end - 1] in ".!?", words[end - 1] in ",;:"))
            )
        for start, end in pairwise([*bounds, len(words)] if words else ()):
            span = slice(*(bound * len(source_words) // len(words) for bound in (start, end)))
            yield Line(words[start:end], source_words[span][: 2 * _MAX_LINE_WORDS])
