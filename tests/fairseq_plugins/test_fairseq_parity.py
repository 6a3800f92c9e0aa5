"""fairseq's own options and methods, on the stock LSTM and `lazy_lstm` with the same weights."""

import shutil

import pytest
import torch

from benchmarks.stock_layout import convert_to_stock_layout
from fairseq_plugins import safe_loading
from fairseq_plugins.kernels.onednn import matmul
from morphdata.corpus.parallel import LanguageFile
from morphdata.corpus.prepare import CorpusConfig, prepare_corpus
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL,
    parse_generate_output,
    parse_log_records,
    read_file_lines,
    run_command,
    run_fairseq,
    write_text_file,
)
from tests.helpers.dumping import load_fairseq_model
from tests.helpers.lstm_models import PAD, assert_same_gradients, build_models, create_batch

pytestmark = pytest.mark.slow
SHAPE = (
    "--encoder-embed-dim 16 --encoder-hidden-size 8 --decoder-embed-dim 16 --encoder-layers 2 "
    "--decoder-hidden-size 16 --decoder-out-embed-dim 16 --decoder-layers 2 --dropout 0"
)
ARCHITECTURES = {
    "lazy": f"--arch lazy_lstm_small --precision fp32 {SHAPE}",
    "stock": f"--arch lstm --encoder-bidirectional {SHAPE}",
}
TRAIN = "--optimizer adam --lr 0.02 --max-tokens 300 --log-format json --no-epoch-checkpoints"
PAIR, MULTITARGET = "-s fr -t it", "--task multitarget_translation --source-lang fr"
GENERATION = [
    "--beam 4 --nbest 2 --lenpen 2 --min-len 3 --no-repeat-ngram-size 2",
    # Building either model draws other random numbers, so there is only one word to sample.
    "--sampling --sampling-topk 1 --temperature 2 --beam 2 --nbest 2",
    "--beam 4 --diversity-rate 0.5",
    "--prefix-size 1 --unnormalized --match-source-len",
    "--print-alignment",
    "--print-alignment soft",
    "--score-reference",
    "--lm-path {lm} --lm-weight 0.5",
]
TRAINING = [
    "--update-freq 2 --clip-norm 0.1 --weight-decay 0.1 --sentence-avg",
    "--criterion label_smoothed_cross_entropy --label-smoothing 0.1 --report-accuracy",
    "--optimizer nag --momentum 0.5 --left-pad-source",
]


@pytest.fixture(scope="module")
def checkpoint_paths(data_bin, tmp_path_factory):
    directory = tmp_path_factory.mktemp("twins")
    paths = {name: directory / name / "checkpoint_last.pt" for name in ARCHITECTURES}
    for (name, shape), updates in zip(ARCHITECTURES.items(), (60, 1), strict=True):
        run_fairseq(
            "train",
            data_bin,
            shape,
            TRAIN,
            PAIR,
            f"--max-update {updates} --save-dir",
            directory / name,
        )
    weights = convert_to_stock_layout(safe_loading.load(paths["lazy"])["model"])
    torch.save(safe_loading.load(paths["stock"]) | {"model": weights}, paths["stock"])
    return paths


@pytest.fixture(scope="module")
def language_model(data_bin, tmp_path_factory):
    """fairseq requires its dictionary in the directory of the data to translate."""
    directory = shutil.copytree(data_bin, tmp_path_factory.mktemp("lm") / "bin")
    shutil.copy(data_bin / "dict.it.txt", directory / "dict.txt")
    for suffix in ("bin", "idx"):
        shutil.copy(data_bin / f"train.fr-it.it.{suffix}", directory / f"train.{suffix}")
    options = "--task language_modeling --arch transformer_lm --decoder-layers 1 --max-update 1"
    options += " --decoder-embed-dim 8 --decoder-ffn-embed-dim 8 --decoder-attention-heads 1"
    options += " --tokens-per-sample 40 --disable-validation --save-dir"
    run_fairseq("train", directory, TRAIN, options, directory)
    return directory / "checkpoint_last.pt"


def parse_numbers(lines):
    return [
        float(field) for line in lines for field in line.replace(",", " ").replace("-", " ").split()
    ]


@pytest.mark.parametrize("options", GENERATION)
def test_generation_options_match_the_stock_model(checkpoint_paths, language_model, options):
    data_bin = language_model.parent
    options = f"{PAIR} --max-len-b 8 {options.format(lm=language_model)} --path"
    lazy, stock = (
        run_fairseq("generate", data_bin, options, path).stdout
        for path in checkpoint_paths.values()
    )
    assert len(parse_generate_output(lazy, "H")) >= 13 and parse_generate_output(
        lazy, "H"
    ) == parse_generate_output(stock, "H")
    assert bool(parse_generate_output(lazy, "A")) == ("alignment" in options)
    for prefix in "PA":
        expected = parse_numbers(parse_generate_output(stock, prefix))
        assert parse_numbers(parse_generate_output(lazy, prefix)) == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize("options", TRAINING)
def test_training_options_match_the_stock_model(checkpoint_paths, data_bin, options, tmp_path):
    losses = []
    for name, path in checkpoint_paths.items():
        start = (
            f"{TRAIN} {PAIR} {options} --lr 0.002 --max-update 4 --no-save --finetune-from-model"
        )
        log = run_fairseq(
            "train", data_bin, ARCHITECTURES[name], start, path, "--save-dir", tmp_path
        )
        losses.append(float(parse_log_records(log.stdout, "valid")[-1]["valid_loss"]))
    assert losses[0] == pytest.approx(losses[1], abs=0.003)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_alignments_do_not_depend_on_the_batch_and_replace_unknown_words(
    checkpoint_paths, data_bin, name
):
    options = f"{PAIR} --max-len-b 8 --print-alignment --path {checkpoint_paths[name]} --batch-size"
    unpadded, padded = (
        run_fairseq("generate", data_bin, options, size).stdout for size in ("1", "13")
    )
    assert parse_generate_output(unpadded, "A") == parse_generate_output(padded, "A")
    options = f"{PAIR} --max-len-b 3 --unkpen -99 --replace-unk --buffer-size 3 --batch-size 2"
    input_text = "Paris Paris\nRome Rome Rome Rome\nOslo Oslo\nBern Bern\n"
    output = run_fairseq(
        "interactive", data_bin, options, "--path", checkpoint_paths[name], stdin=input_text
    ).stdout
    actual = [set(line.split()) for line in parse_generate_output(output, "H")]
    assert actual == [{"Paris"}, {"Rome"}, {"Oslo"}, {"Bern"}]


@pytest.mark.parametrize("task", [PAIR, f"{MULTITARGET} --target-lang it"])
def test_generating_from_raw_text_replaces_unknown_words(
    checkpoint_paths, multitarget, data_bin, task, tmp_path
):
    data = shutil.copytree(data_bin, tmp_path / "bin")
    for language in ("fr", "it"):
        write_text_file(data / f"test.fr-it.{language}", ["Paris Paris", "Rome Rome Rome Rome"])
    options = f"{task} --max-len-b 3 --unkpen -99 --replace-unk --dataset-impl raw --path"
    model = checkpoint_paths["stock"] if task == PAIR else multitarget[0]
    output = parse_generate_output(run_fairseq("generate", data, options, model).stdout, "H")
    assert [set(line.split()) for line in output] == [{"Paris"}, {"Rome"}]


def test_int8_override_changes_scores_but_not_translations(multitarget, data_bin):
    options = f"{MULTITARGET} --target-lang it --max-len-b 12 --path {multitarget[0]}"
    exact, rounded = (
        run_fairseq(
            "generate", data_bin, options, f"--model-overrides {{'precision':'{precision}'}}"
        ).stdout
        for precision in ("fp32", "int8")
    )
    assert parse_generate_output(rounded, "H") == parse_generate_output(exact, "H")
    assert (
        parse_generate_output(rounded, "P") != parse_generate_output(exact, "P")
    ) == matmul.HAS_ONEDNN


def test_extract_features_and_output_layer_match_the_stock_model():
    (lazy, stock), (inputs, target) = build_models(), create_batch()
    features, words = lazy.extract_features(**inputs)[0], target != PAD
    torch.testing.assert_close(features[words], stock.extract_features(**inputs)[0][words])
    torch.testing.assert_close(lazy.output_layer(features)[words], stock(**inputs)[0][words])


def test_retained_graph_supports_several_backward_passes():
    models, (inputs, _) = build_models(), create_batch()
    outputs = [model(**inputs)[0] for model in models]
    for word in range(2):
        for model, logits in zip(models, outputs, strict=True):
            model.zero_grad()
            logits[1, word, 5].backward(retain_graph=True)
        assert_same_gradients(*models)


@pytest.mark.filterwarnings("ignore")  # torch has deprecated it.
def test_dynamically_quantized_logits_are_close(checkpoint_paths):
    model, task = load_fairseq_model(checkpoint_paths["lazy"])
    source = torch.tensor([[4, 5, 6, task.src_dict.eos()]])
    inputs = source, torch.tensor([4]), source.flip(1)
    module_types = {torch.nn.Linear, torch.nn.LSTM, torch.nn.LSTMCell}
    with torch.no_grad():
        expected = model(*inputs)[0]
        actual = torch.ao.quantization.quantize_dynamic(model, module_types)(*inputs)[0]
    assert 0 < (actual - expected).abs().max() < 0.1 * expected.abs().max()


def test_adam_resumes_from_a_state_without_amsgrad(checkpoint_paths, data_bin, tmp_path):
    state = safe_loading.load(checkpoint_paths["lazy"])
    for group in state["last_optimizer_state"]["param_groups"]:
        del group["amsgrad"]
    torch.save(state, tmp_path / "checkpoint_last.pt")
    options = f"{ARCHITECTURES['lazy']} {TRAIN} {PAIR} --max-update 62 --save-dir"
    log = run_fairseq("train", data_bin, options, tmp_path).stdout
    assert parse_log_records(log, "train")[-1]["train_num_updates"] == "62"


def test_a_copy_of_the_plugin_loads_under_another_name(checkpoint_paths, data_bin, tmp_path):
    copy = shutil.copytree(ROOT / "fairseq_plugins", tmp_path / "my_plugin")
    options = f"{PAIR} --cpu --max-len-b 8 --path {checkpoint_paths['lazy']} --user-dir"
    assert (
        len(
            parse_generate_output(
                run_command("fairseq-generate", data_bin, options, copy).stdout, "H"
            )
        )
        == 13
    )


def test_language_model_fusion_works_with_a_multitarget_model(multitarget, language_model):
    data_bin = language_model.parent
    options = f"{MULTITARGET} --target-lang it --max-len-b 12 --path {multitarget[0]}"
    without_lm = run_fairseq("generate", data_bin, options).stdout
    fused = run_fairseq(
        "generate", data_bin, options, "--lm-weight 0.001 --lm-path", language_model
    )
    assert parse_generate_output(fused.stdout, "H") == parse_generate_output(without_lm, "H")
    assert parse_generate_output(fused.stdout, "P") != parse_generate_output(without_lm, "P")


def get_toy_files(data_bin, languages):
    return [LanguageFile.parse(str(data_bin / f"text/train.{name}")) for name in languages]


def test_a_multitarget_model_is_fine_tuned_on_new_text_in_one_language(
    multitarget, data_bin, tmp_path
):
    texts = [data_bin / f"text/probe.{language}" for language in ("fr", "it")]
    new_data_bin = tmp_path / "bin"
    sizes = "--valid-size 5 --test-size 5 --dictionaries"
    run_command("morph-corpus", "prepare", *texts, sizes, data_bin, "--out", new_data_bin)
    assert read_file_lines(new_data_bin / "dict.it.txt") == read_file_lines(
        data_bin / "dict.it.txt"
    )
    options = f"{TINY_MODEL} {MULTITARGET} --target-langs it --lr 1e-5 --max-update 2"
    run_fairseq(
        "train",
        new_data_bin,
        options,
        "--finetune-from-model",
        multitarget[0],
        "--save-dir",
        tmp_path,
    )
    options = f"{MULTITARGET} --max-len-b 12 --path"
    before = run_fairseq(
        "generate", new_data_bin, "--target-lang it", options, multitarget[0]
    ).stdout
    after = run_fairseq("generate", new_data_bin, options, tmp_path / "checkpoint_last.pt").stdout
    assert len(parse_generate_output(after, "H")) == 5 and parse_generate_output(
        after, "H"
    ) == parse_generate_output(before, "H")


@pytest.mark.parametrize("task", [PAIR, f"{MULTITARGET} --target-langs it,en"])
def test_a_joined_dictionary_shares_all_embeddings(data_bin, task, tmp_path):
    settings = CorpusConfig(valid_size=5, test_size=5, joined_dictionary=True)
    prepare_corpus(get_toy_files(data_bin, ["fr", "it", "en"]), tmp_path / "bin", settings)
    options = f"{ARCHITECTURES['lazy']} {TRAIN} {task} --share-all-embeddings --max-update 2"
    run_fairseq("train", tmp_path / "bin", options, "--save-dir", tmp_path)
    model, _ = load_fairseq_model(tmp_path / "checkpoint_last.pt")
    assert model.encoder.embed_tokens.weight is model.decoder.embed_tokens.weight
    result = run_fairseq(
        "train", data_bin, options, "--save-dir", tmp_path / "no", expect_success=False
    )
    assert "joined" in result.stderr
