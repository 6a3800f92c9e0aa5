"""Each Triton kernel against the reference: on a GPU if there is one, else in the interpreter."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from fairseq_plugins.kernels import checks
from fairseq_plugins.kernels.interface import DecoderContext, DecoderParameters
from fairseq_plugins.kernels.reference import ReferenceBackend
from tests.helpers.commands import ROOT
from tests.helpers.devices import HAS_GPU, TRITON_DEVICE

pytestmark = [pytest.mark.triton, pytest.mark.slow]
DTYPES = [torch.float32, torch.float16, *[torch.bfloat16] * HAS_GPU]
TOLERANCES = {torch.float32: 1e-4, torch.float16: 1e-2, torch.bfloat16: 5e-2}
# A GPU compiles for each size, and has the time for more rows and steps.
SEEDS, MAX_ROWS, MAX_STEPS = (range(2), 70, 40) if HAS_GPU else (range(4), 4, 6)


@pytest.fixture(scope="module")
def backend():
    from fairseq_plugins.kernels.triton.backend import TritonBackend

    return TritonBackend()


def assert_matches_reference(run, backend, dtype):
    with torch.backends.cudnn.flags(enabled=False):
        expected = run(ReferenceBackend(), checks.RandomInputs(TRITON_DEVICE, torch.float32, dtype))
    actual = run(backend, checks.RandomInputs(TRITON_DEVICE, dtype, dtype))
    for index, (left, right) in enumerate(zip(actual, expected, strict=True)):
        assert left.shape == right.shape, index
        assert (left.float() - right).norm() <= TOLERANCES[dtype] * right.norm() + 1e-6, index


def sample_padding(rng, row_count, length):
    """Padding on the left, on the right and between tokens. Each row keeps a token."""
    padding = torch.zeros(row_count, length, dtype=torch.bool)
    for row in padding:
        start, end = sorted(rng.sample(range(length + 1), 2))
        row[:start] = row[end:] = True
        row[start + 1 : end - 1 : 3] = rng.random() < 0.3
    return padding.to(TRITON_DEVICE)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_encoder_layer_matches_the_reference(backend, seed, dtype):
    rng = random.Random(seed)
    size, direction_count = [rng.randint(1, 40), 515][seed == 1], 2 - seed % 2
    row_count, length = rng.randint(1, MAX_ROWS), rng.randint(1, MAX_STEPS)
    padding = None if seed == 2 else sample_padding(rng, row_count, length)

    def run(backend, inputs):
        weights = []
        for _ in range(direction_count):
            weights += [inputs.sample_weight(4 * size, width) for width in (7, size)]
            weights += [inputs.sample_leaf(4 * size) for _ in range(2)]
        features = inputs.sample_leaf(row_count, length, 7)
        return inputs.append_gradients(backend.run_encoder_layer(features, padding, weights))

    assert_matches_reference(run, backend, dtype)
    with torch.no_grad():
        assert_matches_reference(run, backend, dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("seed", SEEDS)
def test_decoder_matches_the_reference(backend, seed, dtype):
    rng = random.Random(seed)
    size, layer_count = [rng.randint(1, 40), 515][seed == 1], 3 - seed % 3
    row_count, step_count = rng.randint(1, MAX_ROWS), rng.randint(1, MAX_STEPS)
    source_length = rng.randint(2, 30) if seed % 2 else rng.randint(130, 200)
    padding, token_count = sample_padding(rng, row_count, source_length), row_count * step_count
    uses_all_outputs = seed % 2 == 0

    def run(backend, inputs):
        parameters = DecoderParameters(
            [inputs.sample_weight(4 * size, 2 * size) for _ in range(layer_count)],
            [inputs.sample_leaf(4 * size) for _ in range(layer_count)],
            inputs.sample_weight(size, size),
        )
        keys = inputs.sample_leaf(row_count, source_length, size, scale=8 * size**-0.5)
        values = inputs.sample_leaf(row_count, source_length, size)
        hidden, cell = (inputs.sample_leaf(row_count, layer_count, size) for _ in range(2))
        context = DecoderContext(keys, values, padding, hidden, cell)
        masks = (inputs.sample(layer_count, token_count, size) > -0.5).to(inputs.dtype) * 1.25
        output = backend.run_decoder(
            parameters,
            context,
            inputs.sample_leaf(token_count, 4 * size),
            [row_count] * step_count,
            masks if seed != 3 else None,
            uses_all_outputs,
        )
        return inputs.append_gradients(output if uses_all_outputs else output[:1])

    assert_matches_reference(run, backend, dtype)
    with torch.no_grad():
        assert_matches_reference(run, backend, dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("size", [13, 515])
@torch.no_grad()
def test_single_step_matches_the_reference(backend, size, dtype):
    assert_matches_reference(lambda *both: checks.check_decoder_step(*both, size), backend, dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("vocabulary_size", "smoothing"), [(5, 0.1), (64, 0.0), (4099, 0.2)])
def test_output_loss_matches_the_reference(backend, vocabulary_size, smoothing, dtype, monkeypatch):
    monkeypatch.setattr(backend, "loss_chunk_size", 4)
    target = torch.arange(11, device=TRITON_DEVICE) * 977 % vocabulary_size

    def run(backend, inputs):
        features, weight = inputs.sample_leaf(11, 9), inputs.sample_leaf(vocabulary_size, 9)
        bias = inputs.sample_leaf(vocabulary_size) if smoothing else None
        loss, nll = backend.compute_output_loss(features, weight, bias, target, smoothing)
        return [nll, *inputs.append_gradients([loss])]

    assert_matches_reference(run, backend, dtype)


@pytest.mark.parametrize("vocabulary_size", [14, 1024, 5001])
@pytest.mark.parametrize("level_count", [1, 7, 10**6])
def test_candidates_are_the_top_logits_despite_ties(backend, vocabulary_size, level_count):
    generator = torch.Generator().manual_seed(vocabulary_size)
    logits = torch.randint(level_count, (3, vocabulary_size), generator=generator) * 9 / level_count
    logits[0, 5::1024] = 10  # One group holds several of the best.
    logits[1, :4] = 11
    logits = logits.to(TRITON_DEVICE)
    log_probabilities, token_ids = backend.select_candidates(logits.clone(), 4, 10, 0.7)
    expected = (logits.double() / 0.7).log_softmax(1).float()
    top = torch.cat([expected[:, :4], expected[:, 4:].topk(10).values], dim=1)
    torch.testing.assert_close(log_probabilities, top)
    torch.testing.assert_close(expected.gather(1, token_ids), top)
    assert all(len(set(row)) == 14 for row in token_ids.tolist())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_candidates_stay_inside_the_vocabulary_when_logits_are_nan(backend):
    logits = torch.full((1, 1500), torch.nan, device=TRITON_DEVICE)
    token_ids = backend.select_candidates(logits, 4, 4, 1.0).token_ids
    assert token_ids.min() >= 0 and token_ids.max() < 1500


@pytest.mark.skipif(HAS_GPU, reason="the other tests compile the kernels for this GPU")
@pytest.mark.parametrize(("capability", "dtype"), [(80, "float16"), (90, "bfloat16")])
def test_every_kernel_compiles(capability, dtype, tmp_path):
    script = Path(__file__).with_name("compile_kernels.py")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, script, str(capability), dtype]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    load_widths = dict(map(str.split, result.stdout.splitlines()))
    sources = "".join(map(Path.read_text, (ROOT / "fairseq_plugins/kernels/triton").glob("*.py")))
    assert load_widths.keys() == set(re.findall(r"def (\w+_kernel)\(", sources))
    # An address from a slot must keep its alignment, or attention reads two bytes at a time.
    assert load_widths["attention_forward_kernel"] == "vectorized"
