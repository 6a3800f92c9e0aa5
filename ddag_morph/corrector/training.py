"""Train a corrector on correct text and a lexicon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ddag_morph.corrector.analyzer import CorrectorAnalyzer
from ddag_morph.corrector.calibration import Calibration, split_by_domain
from ddag_morph.corrector.corruption import Corrupter
from ddag_morph.corrector.encoder import TunableEncoder
from ddag_morph.corrector.features import BatchBuilder, Line, count_features
from ddag_morph.corrector.model import Corrector
from ddag_morph.corrector.network import Network
from ddag_morph.corrector.optimization import TrainableNetwork, Trainer, convert_to_arrays
from ddag_morph.corrector.rescoring import Prediction, compute_log_ratios, is_rescorable
from morphdata.numeric.arrays import Array

_MAX_NETWORK_PASSES, _MAX_ENCODER_PASSES = 4, 1
# Of three held-out lines, one has errors. That makes about one inflecting word in twenty wrong.
_CALIBRATION_ERROR_RATES = (0.15, 0, 0)


@dataclass(frozen=True)
class TrainingBudget:
    """How many words each stage reads at most, counting every pass."""

    network_words: int
    encoder_words: int


def fit_corrector(
    analyzer: CorrectorAnalyzer,
    lines: Sequence[Line],
    encoder: TunableEncoder | None,
    budget: TrainingBudget,
    *,
    seed: int,
    device: str,
) -> Corrector:
    """Train the network, fine-tune `encoder` with it, and calibrate on held-out `lines`."""
    training_lines, held_out_lines = split_by_domain(lines)
    word_count = sum(len(line.words) for line in training_lines)
    feature_counts = count_features(analyzer, training_lines)
    builder, adapter = BatchBuilder(analyzer, feature_counts), {}
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = TrainableNetwork(list(feature_counts.values()), device)
        trainer = Trainer(network, builder, training_lines, seed)
        trainer.train_network(min(budget.network_words, _MAX_NETWORK_PASSES * word_count))
        if encoder:
            encoder_words = min(budget.encoder_words, _MAX_ENCODER_PASSES * word_count)
            trainer.fine_tune_encoder(encoder, encoder_words)
            encoder.load_adapter(adapter := convert_to_arrays(encoder.adapter))
    corrector = Corrector(
        builder,
        Network(convert_to_arrays(network.weights)),
        reads_source=any(line.source_words for line in training_lines),
        adapter=adapter,
        encoder=encoder,
    )
    return calibrate_corrector(corrector, held_out_lines, seed)


def calibrate_corrector(corrector: Corrector, lines: Sequence[Line], seed: int) -> Corrector:
    """Fit the confidence on `lines`, with and without synthetic errors and their source."""
    corrupter = Corrupter(corrector.analyzer, seed)
    rates = np.resize(_CALIBRATION_ERROR_RATES, len(lines))
    lines = [
        corrupter.corrupt_line(Line(line.words) if index % 4 else line, rate)
        for index, (line, rate) in enumerate(zip(lines, rates, strict=True))
    ]
    clean_word_count = sum(
        len(line.words) for line, rate in zip(lines, rates, strict=True) if not rate
    )

    def fit_calibration(predictions: Sequence[Prediction], *columns: Array) -> Calibration:
        is_correct = [
            candidate.text == lines[line_index].expected_words[word_index]
            for line_index, word_index, candidate, _ in predictions
        ]
        return Calibration.fit(
            np.column_stack([[prediction.log_odds for prediction in predictions], *columns]),
            np.array(is_correct, bool),
            np.array([not rates[prediction.line_index] for prediction in predictions], bool),
            clean_word_count,
        )

    predictions = list(corrector.predict_forms(lines))
    corrector = replace(corrector, calibration=fit_calibration(predictions))
    if corrector.encoder and (compare_texts := corrector.encoder.compare_texts):
        predictions = [item for item in predictions if is_rescorable(item, lines)]
        log_ratios = compute_log_ratios(corrector.analyzer, compare_texts, lines, predictions)
        if (rescoring := fit_calibration(predictions, log_ratios)).is_fitted:
            return replace(corrector, rescoring=rescoring)
    return corrector
