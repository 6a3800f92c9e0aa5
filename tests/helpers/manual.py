"""Parses the manual's code blocks, and runs them in the current directory."""

import gzip
import re
import runpy
import shlex
import subprocess
import sys
from dataclasses import dataclass
from glob import glob
from itertools import islice
from pathlib import Path

from tests.helpers.commands import ROOT, SAMPLE_DIRECTORY
from tests.helpers.subprocesses import run_forked

REFERENCE_GENERATOR = runpy.run_path(str(ROOT / ".ci" / "write_reference.py"))
COMMANDS = REFERENCE_GENERATOR["load_commands"]()
_BLOCK_PATTERN = re.compile(
    r"(?m)^(?: *<!-- (?P<marker>.*) -->\n)?"
    r"(?P<indent> *)```(?P<language>.*)\n(?P<code>(?s:.*?))^ *```$"
)
_SHELL_OPERATORS = frozenset(["|", "||", "&&", ";", "<", ">", ">>"])
_SAMPLE_LINE_COUNT = 1500

_TRAINING = (
    "fairseq-train runs/demo/data-bin --user-dir fairseq_plugins --task multitarget_translation "
    "--source-lang fr --arch lazy_lstm_tiny --encoder-embed-dim 32 --encoder-hidden-size 16 "
    "--decoder-embed-dim 32 --decoder-hidden-size 32 --decoder-out-embed-dim 32 --optimizer adam "
    "--lr 0.01 --max-tokens 500 --max-update 5 --no-epoch-checkpoints --cpu"
)
_CORPUS_COMMANDS = """
morph-corpus prepare examples/data/europarl.{fr,it,en}.gz --out runs/demo/data-bin --lowercase \
    --max-length 25 --valid-size 30 --test-size 200 --probe-size 300 --vocab-size 2000
"""
_SYSTEM_COMMANDS = """
{training} --target-langs {language} --save-dir {system}
morph-dump {system}/checkpoint_best.pt --data {data} --input {data}/text/probe.fr \
    --out {system}/dump-probe
morph-dump {system}/checkpoint_best.pt --data {data} --input {data}/text/test.fr \
    --out {system}/dump-test
morph-probe run {system}/dump-probe --test {system}/dump-test --out {system}/probe --splits 2 \
    --lexicon examples/data/lefff-excerpt.mlex.gz --controls none --jobs 1
cp {data}/text/test.{language} {system}
"""
_PAIR_COMMANDS = """
morph-contrast pairs --source runs/demo/data-bin/text/valid.fr --language it \
    --target runs/demo/data-bin/text/valid.it --lexicon examples/data/apertium-italian.tsv.gz \
    --out runs/demo/fr-it/pairs.jsonl
"""
_MORPHOLOGY_COMMANDS = """
morph-corpus prepare examples/data/europarl.{en,es}.gz --out runs/demo/morphology/data \
    --valid-size 1 --test-size 50
morph-ddag train --source runs/demo/morphology/data/text/train.en --words all \
    --target runs/demo/morphology/data/text/train.es --no-networks --corrector-words 20000 \
    --lexicon examples/data/apertium-excerpt.tsv.gz --out runs/demo/morphology/model
"""
# The commands that create each directory of a miniature `make demo`, in dependency order.
DEMO_COMMANDS = {
    "data-bin": _CORPUS_COMMANDS,
    **{
        f"fr-{language}": _SYSTEM_COMMANDS.format(
            training=_TRAINING,
            language=language,
            system=f"runs/demo/fr-{language}",
            data="runs/demo/data-bin",
        )
        + _PAIR_COMMANDS * (language == "it")
        for language in ("it", "en")
    },
    "morphology": _MORPHOLOGY_COMMANDS,
}


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str
    marker: str | None  # The comment on the line above the fence.


def parse_blocks(markdown):
    return [
        CodeBlock(
            match["language"], re.sub(f"(?m)^{match['indent']}", "", match["code"]), match["marker"]
        )
        for match in _BLOCK_PATTERN.finditer(markdown)
    ]


def split_command_lines(script):
    lines = (line.strip() for line in script.replace("\\\n", " ").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def split_words(line):
    """Return the words of `line`, in which each shell operator is a word."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split = True
    return list(lexer)


def find_command(words):
    """Return the name of the `morph-*` command in `words`, and its arguments up to any operator."""
    name_length = 1 if words[0] in COMMANDS else 2
    end = next((index for index, word in enumerate(words) if word in _SHELL_OPERATORS), None)
    return " ".join(words[:name_length]), words[name_length:end]


def expand_word(word):
    """Expand `{a,b}` and `*` in a path, as bash does."""
    if "/" in word and (match := re.fullmatch(r"(.*?)\{([^{}]*,[^{}]*)\}(.*)", word)):
        variants = (match[1] + variant + match[3] for variant in match[2].split(","))
        return [path for variant in variants for path in expand_word(variant)]
    return ("*" in word and sorted(glob(word))) or [word]  # noqa: PTH207


def run_command_line(line):
    """Run one line. The project's commands run without the cost of a new interpreter."""
    words = [path for word in split_words(line) for path in expand_word(word)]
    is_simple = _SHELL_OPERATORS.isdisjoint(words) and "-" not in words
    if is_simple and words[0].startswith("morph-"):
        name, arguments = find_command(words)
        status = COMMANDS[name].main(arguments, name, standalone_mode=False)
        assert status in (None, 0) or (status == 1 and "--check" in words), line
        return
    if is_simple and words[0].startswith("fairseq-"):  # They change global state.
        result = run_forked(words)
    else:
        script = f'PATH="{Path(sys.executable).parent}:$PATH"; {line}'
        command = ["bash", "-euo", "pipefail", "-c", script]
        result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, f"{line}\n{result.stdout[-2000:]}{result.stderr[-2000:]}"
    print(result.stdout, end="")


def run_block(block, namespace):
    if block.language == "python":
        exec(block.code, namespace)
        return
    for line in split_command_lines(block.code):
        run_command_line(line)


def create_miniature_clone(directory):
    """Write the files of a clone that the manual reads, with the start of the sample corpus."""
    data_directory = directory / "examples" / "data"
    data_directory.mkdir(parents=True)
    (directory / "runs" / "demo").mkdir(parents=True)
    (directory / "fairseq_plugins").symlink_to(ROOT / "fairseq_plugins")
    for path in SAMPLE_DIRECTORY.glob("*.gz"):
        if path.name.startswith("europarl"):
            with gzip.open(path) as source, gzip.open(data_directory / path.name, "wb") as copy:
                copy.writelines(islice(source, _SAMPLE_LINE_COUNT))
        else:
            (data_directory / path.name).symlink_to(path)
