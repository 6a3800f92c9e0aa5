import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from fairseq.data import Dictionary
from sacrebleu import corpus_bleu

import morphoscope as ms
from fairseq_plugins.dictionaries import encode_line
from fairseq_plugins.models.lazy_lstm import LazyLSTM
from fairseq_plugins.tasks.multitarget import MultitargetConfig, MultitargetTask
from tests.helpers.commands import (
    ROOT,
    TINY_MODEL,
    build_command_line,
    parse_generate_output,
    parse_log_records,
    read_file_lines,
    run_command,
    run_fairseq,
    train_on_two_workers,
    translate_toy_sentence,
)

pytestmark = pytest.mark.slow
MULTITARGET = "--task multitarget_translation --source-lang fr"


def test_training_and_validation_cover_all_sentences_and_languages(multitarget, data_bin):
    epoch, (valid,) = (
        parse_log_records(multitarget[1], "train")[0],
        parse_log_records(multitarget[1], "valid"),
    )
    seen = float(epoch["train_bsz"]) * int(epoch["train_num_updates"])
    assert seen == pytest.approx(2 * len(read_file_lines(data_bin / "text/train.fr")), abs=2)
    losses = sorted(float(valid[f"valid_loss_{language}"]) for language in ("it", "en"))
    # The two languages have the same number of tokens.
    assert float(valid["valid_loss"]) == pytest.approx(np.mean(losses), abs=0.002)
    assert min(float(valid[f"valid_bleu{suffix}"]) for suffix in ("", "_it", "_en")) > 60


def test_per_language_bleu_matches_sacrebleu(data_bin, tmp_path):
    """Briefly trained, so that the scores are not all perfect."""
    task, search = f"{MULTITARGET} --target-langs it,en", '{"beam":1,"max_len_b":12}'
    options = f"{TINY_MODEL} {task} --max-update 250 --eval-bleu --eval-bleu-args {search}"
    options += " --validate-interval 99 --save-interval 99 --save-dir"
    (valid,) = parse_log_records(run_fairseq("train", data_bin, options, tmp_path).stdout, "valid")
    options = f"{task} --target-lang it --gen-subset valid --beam 1 --max-len-b 12 --path"
    output = run_fairseq("generate", data_bin, options, tmp_path / "checkpoint_last.pt").stdout
    expected = corpus_bleu(
        parse_generate_output(output, "H"), [read_file_lines(data_bin / "text/valid.it")]
    ).score
    assert float(valid["valid_bleu_it"]) == pytest.approx(expected, abs=0.01)


def test_batches_mix_languages_and_one_target_has_no_tag(data_bin):
    def get_first_tokens(languages):
        config = MultitargetConfig(
            data=str(data_bin), target_langs=languages, left_pad_source=False
        )
        config.dataset_impl, config.required_seq_len_multiple = None, 1
        task = MultitargetTask.setup_task(config)
        task.load_dataset("train")
        batch = task.get_batch_iterator(task.dataset("train"), max_sentences=32).first_batch
        return {task.src_dict[token] for token in batch["net_input"]["src_tokens"][:, 0]}

    assert get_first_tokens("it,en") == {"<2it>", "<2en>"}
    assert not any(token.startswith("<") for token in get_first_tokens("it"))
    with pytest.raises(ValueError, match=r"unknown language de.*known targets: en, it"):
        get_first_tokens("it,de")
    with pytest.raises(ValueError, match=r"pass --target-langs.*has: en, it"):
        get_first_tokens(None)


@pytest.mark.parametrize(("language", "extra"), [("it", ""), ("en", "--target-langs it,en")])
def test_generate_translates_every_sentence_into_the_target_language(
    multitarget, data_bin, language, extra
):
    options = f"{MULTITARGET} --target-lang {language} {extra} --print-alignment --path"
    output = run_fairseq("generate", data_bin, options, multitarget[0]).stdout
    source, hypotheses = (
        read_file_lines(data_bin / "text/test.fr"),
        parse_generate_output(output, "H"),
    )
    assert len(hypotheses) == 13
    assert parse_generate_output(output, "S") == [f"<2{language}> {line}" for line in source]
    assert parse_generate_output(output, "T") == [
        translate_toy_sentence(line, language) for line in source
    ]
    assert all(word.startswith(language) for line in hypotheses for word in line.split())
    for line, hypothesis, alignment in zip(
        source, hypotheses, parse_generate_output(output, "A"), strict=True
    ):
        links = [tuple(map(int, link.split("-"))) for link in alignment.split()]
        assert [target for _, target in links] == list(range(len(hypothesis.split())))
        assert all(0 <= word < len(line.split()) for word, _ in links)


def test_alignment_indices_exclude_the_language_tag(multitarget, data_bin):
    options = f"{MULTITARGET} --target-lang it --beam 1 --print-alignment"
    hard, soft = (
        parse_generate_output(
            run_fairseq("generate", data_bin, options, mode, "--path", multitarget[0]).stdout, "A"
        )
        for mode in ("hard", "soft")
    )
    for line, links, rows in zip(
        read_file_lines(data_bin / "text/test.fr"), hard, soft, strict=True
    ):
        weights = np.array([row.split(",") for row in rows.split()], dtype=float)
        assert weights.shape[1] == len(line.split()) + 1  # The words, then the end of sentence.
        for source, target in (map(int, link.split("-")) for link in links.split()):
            assert weights[target, source] == weights[target, :-1].max()


def test_fairseq_validate_reports_every_language(multitarget, data_bin):
    options = "--task multitarget_translation --max-tokens 300 --log-format json --path"
    result = run_fairseq("validate", data_bin, options, multitarget[0])
    (actual,), (expected,) = (
        parse_log_records(log, "valid") for log in (result.stdout + result.stderr, multitarget[1])
    )
    for key in ("valid_loss_it", "valid_loss_en"):
        assert float(actual[key]) == pytest.approx(float(expected[key]), abs=0.002)


def test_ensemble_under_the_stock_task_translates_every_sentence(single_target, data_bin):
    options = f"-s fr -t it --max-len-b 9 --path {single_target}:{single_target}"
    assert len(parse_generate_output(run_fairseq("generate", data_bin, options).stdout, "H")) == 13


def test_interactive_tags_and_normalizes_its_input(multitarget, data_bin):
    input_text = "\ufeffl’ mota e\u0301te\u0301\r\n\nmotb <pad> <2it> a\u00a0b </s>\n"
    options = f"{MULTITARGET} --target-lang en --buffer-size 2 --batch-size 2 --path"
    output = run_fairseq("interactive", data_bin, options, multitarget[0], stdin=input_text).stdout
    assert parse_generate_output(output, "S") == [
        "<2en> l' mota été",
        "<2en>",
        "<2en> motb" + " <unk>" * 4,
    ]
    assert all(word.startswith("en") for word in parse_generate_output(output, "H")[0].split())


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("generate", "", "pass --target-lang; this model translates into: en, it"),
        ("interactive", "--target-lang de", "unknown --target-lang de; this model translates into"),
        ("generate", "--target-lang it --score-reference --print-alignment", "cannot --print"),
    ],
)
def test_invalid_options_are_reported_without_a_traceback(
    multitarget, data_bin, command, options, message
):
    arguments = [data_bin, MULTITARGET, options, "--path", multitarget[0]]
    assert message in run_fairseq(command, *arguments, stdin="mota\n", expect_success=False).stderr


def test_generate_and_resume_reject_a_mismatched_dictionary(
    single_target, swapped_data_bin, tmp_path
):
    generating = ["generate", swapped_data_bin, "-s fr -t it --path", single_target]
    resuming = ["train", swapped_data_bin, TINY_MODEL, "-s fr -t it --restore-file", single_target]
    for arguments in (generating, [*resuming, "--max-update 6 --save-dir", tmp_path]):
        assert (
            "does not match the checkpoint" in run_fairseq(*arguments, expect_success=False).stderr
        )


def test_a_stock_architecture_trains_on_several_targets(data_bin, tmp_path):
    model = "--arch lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8"
    options = (
        "--target-langs it,en --optimizer adam --max-tokens 300 --max-update 2 --log-format json"
    )
    log = run_fairseq("train", data_bin, model, MULTITARGET, options, "--save-dir", tmp_path).stdout
    (valid,) = parse_log_records(log, "valid")
    losses = [float(valid[f"valid_loss_{language}"]) for language in ("it", "en")]
    assert float(valid["valid_loss"]) == pytest.approx(np.mean(losses), abs=0.002)


def load_weights(directory):
    return torch.load(directory / "checkpoint_last.pt", weights_only=True)["model"]


def test_resuming_gives_the_uninterrupted_result(data_bin, tmp_path):
    options = f"{TINY_MODEL} {MULTITARGET} --target-langs it,en --dropout 0.2 --update-freq 2"
    options += " --criterion label_smoothed_cross_entropy --label-smoothing 0.1"
    options += " --save-interval-updates 3 --max-update 6 --save-dir"
    run_fairseq("train", data_bin, options, tmp_path / "whole")
    (tmp_path / "resumed").mkdir()
    shutil.copy(tmp_path / "whole/checkpoint_1_3.pt", tmp_path / "resumed/checkpoint_last.pt")
    assert "@ 3 updates" in run_fairseq("train", data_bin, options, tmp_path / "resumed").stdout
    torch.testing.assert_close(load_weights(tmp_path / "resumed"), load_weights(tmp_path / "whole"))


def test_two_resumed_workers_match_gradient_accumulation(single_target, data_bin, tmp_path):
    options = [data_bin, TINY_MODEL, MULTITARGET, "--target-langs it --precision fp32"]
    options += ["--max-update 7 --reset-dataloader --restore-file", single_target, "--save-dir"]
    run_fairseq("train", *options, tmp_path / "one", "--update-freq 2")
    train_on_two_workers(*options, tmp_path / "two")
    single_worker, two_workers, before = (
        load_weights(tmp_path / "one"),
        load_weights(tmp_path / "two"),
        load_weights(single_target.parent),
    )
    torch.testing.assert_close(two_workers, single_worker, atol=1e-5, rtol=0)
    assert max((single_worker[name] - before[name]).abs().max() for name in single_worker) > 1e-3


def test_plugin_prints_its_directory_and_does_not_import_morphdata():
    assert run_command("python", "-m fairseq_plugins").stdout.strip() == str(
        ROOT / "fairseq_plugins"
    )
    check = "import\tsys,fairseq_plugins;print('morphdata'in(sys.modules))"
    command = [*build_command_line("python", "-c"), check]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "False\n"


def test_hub_interface_uses_target_lang_and_escapes_special_symbols(
    multitarget, single_target, data_bin
):
    data = str(data_bin)
    hub = LazyLSTM.from_pretrained(
        str(multitarget[0].parent), multitarget[0].name, data, target_lang="it"
    )
    starts = [hub.translate("mota motb", **options)[:2] for options in ({"target_lang": "en"}, {})]
    assert starts == ["en", "it"]
    assert hub.encode("mota <pad>").tolist()[1:] == [hub.src_dict.unk(), hub.src_dict.eos()]
    single = LazyLSTM.from_pretrained(str(single_target.parent), single_target.name, data)
    with pytest.raises(ValueError, match="unknown target_lang en; expected one of: it"):
        single.translate("mota", target_lang="en")


def test_the_stock_task_splits_words_as_fairseq_does(single_target, data_bin):
    options = [data_bin, "-s fr -t it --max-len-b 2 --path", single_target]
    output = run_fairseq("interactive", *options, stdin="mota\u00a0motb\rmotc\n").stdout
    assert parse_generate_output(output, "S") == ["mota motb motc"]


def test_line_is_normalized_before_segmentation():
    words = Dictionary()
    ids = [words.add_symbol(subword) for subword in ("é", "t", "’", "'")]
    task = SimpleNamespace(source_dictionary=words)
    expected = [ids[0], ids[1], ids[0], 2]
    assert encode_line(task, "e\u0301te\u0301", " ".join).ids.tolist() == expected
    assert encode_line(task, "’", " ".join).ids.tolist() == [ids[2], 2]


def test_training_rejects_shards_with_different_dictionaries(data_bin, swapped_data_bin):
    for task in ("-s fr -t it", f"{MULTITARGET} --target-langs it,en"):
        options = f"{data_bin}:{swapped_data_bin} {TINY_MODEL} {task} --max-update 1 --no-save"
        assert (
            "dict.fr.txt: differs from"
            in run_fairseq("train", options, expect_success=False).stderr
        )


def test_buckets_do_not_change_the_validation_loss(single_target, data_bin):
    def compute_loss(*options):
        arguments = [data_bin, TINY_MODEL, "-s fr -t it --lr 0 --max-update 1 --no-save", *options]
        (valid,) = parse_log_records(run_fairseq("train", *arguments).stdout, "valid")
        return float(valid["valid_loss"]) * float(valid["valid_wpb"]) / float(valid["valid_bsz"])

    assert compute_loss("--num-batch-buckets 1") == pytest.approx(compute_loss(), rel=0.01)


@pytest.mark.parametrize("task", ["-t it", "--task multitarget_translation --target-langs it"])
def test_training_signature_ignores_only_seed_and_logging_options(data_bin, tmp_path, task):
    def get_training_signature(name, options):
        arguments = f"{TINY_MODEL} -s fr {task} --disable-validation {options} --save-dir"
        run_fairseq("train", data_bin, arguments, tmp_path / name)
        return ms.load(tmp_path / name / "checkpoint_last.pt", data=data_bin).adapter.metadata[
            "training"
        ]

    first = get_training_signature("first", "--max-update 1 --seed 1")
    assert get_training_signature("second", "--max-update 1 --seed 2 --log-interval 7") == first
    assert get_training_signature("longer", "--max-update 2 --seed 2") != first
    assert get_training_signature("dropout", "--max-update 1 --seed 2 --dropout 0.3") != first
