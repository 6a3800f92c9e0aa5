"""The names that a checkpoint stores. Changing one requires a format version and a migration."""

from dataclasses import fields

from fairseq.criterions import CRITERION_REGISTRY
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import OPTIMIZER_REGISTRY
from fairseq.tasks.translation import TranslationConfig

from fairseq_plugins.models.config import PRESETS, LazyLSTMConfig
from fairseq_plugins.tasks.multitarget import MultitargetConfig, MultitargetTask
from tests.helpers.lstm_models import build_models

MODEL_CONFIG_KEYS = """
    encoder_embed_dim encoder_hidden_size encoder_layers encoder_bidirectional
    encoder_unidirectional decoder_embed_dim decoder_hidden_size decoder_layers
    decoder_out_embed_dim share_decoder_input_output_embed share_all_embeddings dropout
    encoder_dropout_in encoder_dropout_out decoder_dropout_in decoder_dropout_out precision
"""
TASK_CONFIG_KEYS = """
    target_langs dump_input dump_dir dump_layers eraser blind_initial_state saved_in restored_from
    finetuned_from
"""
# The order is stored too: optimizer state is indexed by it, and the encoder's hash depends on it.
PARAMETER_NAMES = """
    encoder.embed_tokens.weight
    encoder.layers.0.lstm.weight_ih_l0 encoder.layers.0.lstm.weight_hh_l0
    encoder.layers.0.lstm.bias_ih_l0 encoder.layers.0.lstm.bias_hh_l0
    encoder.layers.0.lstm.weight_ih_l0_reverse encoder.layers.0.lstm.weight_hh_l0_reverse
    encoder.layers.0.lstm.bias_ih_l0_reverse encoder.layers.0.lstm.bias_hh_l0_reverse
    decoder.embed_tokens.weight
    decoder.hidden_bridge.weight decoder.hidden_bridge.bias
    decoder.cell_bridge.weight decoder.cell_bridge.bias
    decoder.word_gates.weight
    decoder.cells.0.weight decoder.cells.0.bias_ih decoder.cells.0.bias_hh
    decoder.attention_keys.weight decoder.attention_values.weight decoder.attention_state.weight
    decoder.narrow.weight decoder.narrow.bias
    decoder.output.weight decoder.output.bias
"""


def get_added_field_names(config_class, base_class):
    return {field.name for field in fields(config_class)} - set(base_class.__dataclass_fields__)


def test_config_keys():
    assert get_added_field_names(LazyLSTMConfig, FairseqDataclass) == {*MODEL_CONFIG_KEYS.split()}
    assert get_added_field_names(MultitargetConfig, TranslationConfig) == {
        *TASK_CONFIG_KEYS.split()
    }
    assert set(PRESETS) == {"lazy_lstm", "lazy_lstm_small", "lazy_lstm_tiny"}


def test_parameter_names_and_order():
    model = build_models(encoder_layers=1, encoder_hidden_size=3, decoder_out_embed_dim=5)[0]
    assert list(model.state_dict()) == PARAMETER_NAMES.split()


def test_task_state_keys(tmp_path):
    for language in ("fr", "it", "en"):
        (tmp_path / f"dict.{language}.txt").write_text("a 1\n")
    config = MultitargetConfig(data=str(tmp_path), source_lang="fr", target_langs="it,en")
    task = MultitargetTask.setup_task(config)
    assert task.src_dict.symbols[4:] == ["a", "<2en>", "<2it>"]
    state = task.state_dict()
    assert state.pop("morphoscope") == {
        "format_version": 1,
        "source": "857df59ad8b8d82602423aaf44af3fbd64555171c412afe347a5878758e4defb",
        "target": "92350bdc4fcf0c8ebfc3501c75a570ec997df57978988854122ea0d3da9c2a37",
    }
    assert state == {
        "source_lang": "fr",
        "target_langs": ["en", "it"],
        "trained_langs": ["en", "it"],
        "shares_tags": False,
    }


def test_replacement_classes_keep_the_names_that_resuming_compares():
    assert OPTIMIZER_REGISTRY["adam"].__name__ == "FairseqAdam"
    assert CRITERION_REGISTRY["cross_entropy"].__name__ == "CrossEntropyCriterion"
    smoothed = CRITERION_REGISTRY["label_smoothed_cross_entropy"]
    assert smoothed.__name__ == "LabelSmoothedCrossEntropyCriterion"
