"""A small `lazy_lstm`, a stock LSTM with the same weights, and random batches for both."""

from argparse import Namespace
from types import SimpleNamespace

import torch
from fairseq.criterions.label_smoothed_cross_entropy import label_smoothed_nll_loss
from fairseq.data import Dictionary, data_utils
from fairseq.models.lstm import LSTMModel

from benchmarks.stock_layout import convert_to_stock_layout
from fairseq_plugins.models.config import apply_preset
from fairseq_plugins.models.lazy_lstm import LazyLSTM

PAD, EOS, VOCABULARY_SIZE = 1, 2, 30
SIZES = {"encoder_embed_dim": 6, "encoder_hidden_size": 4, "decoder_embed_dim": 5}
SIZES |= {"decoder_hidden_size": 8, "decoder_out_embed_dim": 8, "dropout": 0.0, "precision": "fp32"}
SHAPES = {
    "paper": {"encoder_layers": 3},
    "unidirectional, bridged": {"encoder_unidirectional": True},
    "projected, tied": {"decoder_out_embed_dim": 5, "share_decoder_input_output_embed": True},
}


def build_models(vocabulary_size=VOCABULARY_SIZE, **options):
    """Return a `lazy_lstm` with large random weights, and the equivalent stock LSTM."""
    torch.manual_seed(0)
    dictionary = Dictionary()
    for index in range(vocabulary_size - dictionary.nspecial):
        dictionary.add_symbol(f"w{index}")
    task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
    args = Namespace(**{**SIZES, **options}, criterion="cross_entropy")
    apply_preset("lazy_lstm_small", args)
    model = LazyLSTM.build_model(args, task)
    for parameter in model.parameters():
        torch.nn.init.uniform_(parameter, -0.7, 0.7)
    args.encoder_bidirectional = not args.encoder_unidirectional
    stock = LSTMModel.build_model(args, task)
    stock.load_state_dict(convert_to_stock_layout(model.state_dict()))
    return model, stock


def create_batch(source_lengths=(7, 5, 5, 2, 1), target_lengths=(3, 6, 1, 6, 4), left_pad=True):
    """Return the model's keyword arguments, and the target (sentences, steps)."""
    rng = torch.Generator().manual_seed(1)

    def sample_sentence(length):
        token_ids = torch.randint(4, VOCABULARY_SIZE, (length - 1,), generator=rng)
        return torch.cat([token_ids, torch.tensor([EOS])])

    source = list(map(sample_sentence, source_lengths))
    target = list(map(sample_sentence, target_lengths))
    inputs = {
        "src_tokens": data_utils.collate_tokens(source, PAD, left_pad=left_pad),
        "src_lengths": torch.tensor(source_lengths),
        "prev_output_tokens": data_utils.collate_tokens(
            target, PAD, EOS, move_eos_to_beginning=True
        ),
    }
    return inputs, data_utils.collate_tokens(target, PAD)


def compute_stock_loss(logits, target, smoothing):
    log_probabilities = logits.log_softmax(-1).flatten(0, 1)
    return label_smoothed_nll_loss(log_probabilities, target.flatten(), smoothing, ignore_index=PAD)


def get_gradients(model):
    return {name: parameter.grad for name, parameter in model.named_parameters()}


def assert_same_gradients(model, stock):
    torch.testing.assert_close(
        convert_to_stock_layout(get_gradients(model)), get_gradients(stock), atol=2e-5, rtol=1e-4
    )
