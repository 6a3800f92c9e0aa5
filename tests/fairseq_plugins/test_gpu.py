"""`make test-gpu`: results on a GPU match those on the CPU."""

import numpy as np
import pytest
import torch
from fairseq.utils import move_to_cuda

import morphoscope as ms
from fairseq_plugins import safe_loading
from fairseq_plugins.models.decoder import LossRequest
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL,
    parse_generate_output,
    parse_log_records,
    run_command,
    run_fairseq,
    train_on_two_workers,
)
from tests.helpers.dumping import TEXT
from tests.helpers.lstm_models import build_models, create_batch, get_gradients
from tests.helpers.random_models import save_bert

pytestmark = pytest.mark.gpu
TASK = "--task multitarget_translation --source-lang fr"


def run_on_gpu(command, *arguments):
    return run_command(f"fairseq-{command}", *arguments, "--user-dir", ROOT / "fairseq_plugins")


def compute_gpu_loss(model, inputs, target):
    moved = {name: values.cuda() for name, values in inputs.items()}
    return model.cuda()(**moved, loss=LossRequest(target.cuda(), 0.1)).loss


@pytest.mark.parametrize("precision", ["fp16", "amp", "bf16"])
def test_gradients_in_half_precision_are_close_with_a_scaled_loss(precision):
    (fp32_model, _), (inputs, target) = build_models(), create_batch()
    fp32_model(**inputs, loss=LossRequest(target, 0.1)).loss.backward()
    model, _ = build_models(precision="bf16" if precision == "bf16" else "fp32")
    with torch.autocast("cuda", enabled=precision == "amp"):
        loss = compute_gpu_loss(model.half() if precision == "fp16" else model, inputs, target)
    (loss * 128).backward()
    for name, expected in get_gradients(fp32_model).items():
        error = get_gradients(model)[name].float().cpu() / 128 - expected
        assert error.norm() < (0.05 if precision == "bf16" else 0.01) * expected.norm(), name


@pytest.mark.parametrize(
    "options",
    [
        "--criterion label_smoothed_cross_entropy --label-smoothing 0.02 --update-freq 2 "
        "--max-tokens 100",
        "--fp16",
        """--amp --eval-bleu --eval-bleu-args {"beam":2,"max_len_b":12}""",
    ],
)
def test_training_reaches_a_low_perplexity(data_bin, tmp_path, options):
    settings = f"{TINY_MODEL} {TASK} --target-langs it --dropout 0.05 --max-epoch 25 {options}"
    settings += " --validate-interval 12 --save-interval 25 --distributed-world-size 1 --save-dir"
    result = run_on_gpu("train", data_bin, settings, tmp_path)
    assert float(parse_log_records(result.stdout, "valid")[-1]["valid_ppl"]) < 1.5


def test_training_resumes_between_cpu_and_gpu(data_bin, tmp_path):
    settings = f"{TINY_MODEL} {TASK} --target-langs it --precision fp32 --distributed-world-size 1"
    settings += " --no-epoch-checkpoints --max-update"
    for update_count, device in ((4, ""), (8, "--cpu"), (12, "")):
        options = f"{settings} {update_count} {device} --save-dir"
        resumed = run_on_gpu("train", data_bin, options, tmp_path / "resumed")
    uninterrupted = run_fairseq("train", data_bin, f"{settings} 12 --save-dir", tmp_path / "whole")
    actual, expected = (
        parse_log_records(result.stdout, "valid")[-1] for result in (resumed, uninterrupted)
    )
    assert actual["valid_num_updates"] == "12"
    assert float(actual["valid_loss"]) == pytest.approx(float(expected["valid_loss"]), abs=0.003)


@pytest.mark.parametrize("ddp_backend", ["pytorch_ddp", "legacy_ddp"])
def test_two_workers_equal_gradient_accumulation(data_bin, tmp_path, ddp_backend):
    """Both workers use the first GPU, which gloo allows and NCCL does not."""
    options = data_bin, f"{TINY_MODEL} {TASK} --target-langs it --precision fp32 --max-update 5"
    workers = f"--ddp-backend {ddp_backend} --device-id 0 --save-dir"
    train_on_two_workers(*options, workers, tmp_path / "two", use_cpu=False)
    run_fairseq("train", *options, "--update-freq 2 --save-dir", tmp_path / "one")
    actual, expected = (
        safe_loading.load(tmp_path / name / "checkpoint_last.pt", "cpu")["model"]
        for name in ("two", "one")
    )
    torch.testing.assert_close(actual, expected, atol=2e-3, rtol=0)


def test_training_step_does_not_synchronize_and_graphs_serve_any_length():
    from fairseq_plugins.kernels.triton import decoder, time_loop

    model = build_models(dropout=0.1)[0].cuda()
    compute_gpu_loss(model, *create_batch()).backward()
    batches = [
        move_to_cuda(create_batch((length,) * 20, (length + 1,) * 20)) for length in range(2, 40)
    ]
    torch.cuda.set_sync_debug_mode("error")
    try:
        for inputs, target in batches:
            model(**inputs, loss=LossRequest(target, 0.1)).loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    weight = model.decoder.attention_state.weight
    workspace = time_loop.get_workspace(decoder._DecoderWorkspace, weight, len(weight), 2, 20)
    assert sum(row_count == 32 for row_count, _ in workspace.backward.graphs) == 3


@pytest.mark.parametrize(
    "options",
    [
        "--nbest 2 --print-alignment",
        "--fp16",
        "--prefix-size 1",
        "--no-repeat-ngram-size 2",
        "--score-reference",
    ],
)
def test_translations_match_the_cpu(data_bin, multitarget, options):
    search = data_bin, f"{TASK} --target-lang it --max-len-b 12 --path", multitarget[0]
    expected = run_fairseq("generate", *search, options.replace("--fp16", "")).stdout
    actual = run_on_gpu("generate", *search, options).stdout
    assert parse_generate_output(actual, "H") == parse_generate_output(expected, "H") != []
    assert parse_generate_output(actual, "A") == parse_generate_output(expected, "A")


def test_dumps_match_the_cpu(data_bin, multitarget, tmp_path):
    save_bert(tmp_path / "bert")
    for model, options in (
        (multitarget[0], {"data": data_bin, "target_lang": "it"}),
        (f"hf:{tmp_path / 'bert'}", {}),
    ):
        on_default_device, on_cpu = (
            ms.load(model, **options, device=device) for device in (None, "cpu")
        )
        assert next(on_default_device.adapter.network.parameters()).is_cuda
        actual, expected = (
            loaded.dump(TEXT, any_text=True) for loaded in (on_default_device, on_cpu)
        )
        for layer in expected:
            np.testing.assert_allclose(actual[layer], expected[layer], atol=2e-5)
