"""The corrector's pretrained encoder: masked scores, and their independence of the adapter."""

import pytest
import torch
import transformers

from ddag_morph.corrector.features import Line
from morphoscope.correction.tunable_encoder import TunableEncoder
from tests.helpers.random_models import save_bert

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bert")
    save_bert(directory)
    network = transformers.AutoModelForMaskedLM.from_pretrained(directory)
    for weight in network.parameters():  # At the default scale, the context hardly matters.
        weight.detach().normal_(0, 0.5)
    network.save_pretrained(directory)
    return directory


def compute_reference_logprob(directory, tokens, expected_token):
    """Return the log-probability of `expected_token` at the first mask of `tokens`."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    network = transformers.AutoModelForMaskedLM.from_pretrained(directory)
    tokens = ["[CLS]", *tokens.split(), "[SEP]"]
    logits = network(torch.tensor([tokenizer.convert_tokens_to_ids(tokens)])).logits[0]
    logprobs = logits[tokens.index("[MASK]")].log_softmax(0)
    return logprobs[tokenizer.convert_tokens_to_ids(expected_token)].item()


def test_log_ratios_equal_those_of_transformers(directory):
    def score(tokens, expected_token):
        return compute_reference_logprob(directory, tokens, expected_token)

    pairs = [("x la y", "x le y"), ("z ab c d e", "z abs c d e"), ("a b", "a b")]
    expected = [
        score("x l [MASK] y", "##e") - score("x l [MASK] y", "##a"),
        score("z a ##b [MASK] [MASK] d e", "##s")
        + score("z a ##b ##s [MASK] d e", "c")
        - score("z a ##b [MASK] d e", "c"),
        0,
    ]
    encoder = TunableEncoder(str(directory), None, "cpu")
    assert encoder.compare_texts(pairs) == pytest.approx(expected, abs=1e-4)


def test_the_adapter_changes_the_states_but_not_the_masked_scores(directory):
    encoder = TunableEncoder(str(directory), None, "cpu")
    lines, pairs = (
        [Line(["x", "la", "y"])],
        [("[MASK] la " + "y " * 300, "[MASK] le " + "y " * 300)],
    )
    states, log_ratios = encoder.compute_states(lines), encoder.compare_texts(pairs)
    encoder.load_adapter(
        {key: torch.randn(value.shape).numpy() for key, value in encoder.adapter.items()}
    )
    assert abs(encoder.compute_states(lines) - states).max() > 0.01
    assert encoder.compare_texts(pairs) == log_ratios != 0


def test_an_encoder_without_an_output_layer_has_no_scorer(directory, tmp_path):
    transformers.AutoModel.from_pretrained(directory).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(directory).save_pretrained(tmp_path)
    assert TunableEncoder(str(tmp_path), None, "cpu").compare_texts is None
