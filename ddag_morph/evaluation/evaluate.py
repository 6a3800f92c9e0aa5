"""Evaluation of a model: simplify a reference, restore it, and compare."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ddag_morph.evaluation.evaluator import BlockEvaluator, WordOutcomes
from ddag_morph.evaluation.report import write_report
from ddag_morph.evaluation.results import EVALUATION_FILE, Evaluation
from ddag_morph.evaluation.scores import score_task, score_words
from ddag_morph.features.states import DumpFeatures
from ddag_morph.model.model import Model, map_blocks
from ddag_morph.pipeline.decoding import select_words
from ddag_morph.pipeline.input import read_inflected_blocks
from ddag_morph.pipeline.simplify import label_block, tag_blocks
from ddag_morph.pipeline.surface_realization import SurfaceRealizer
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.annotation.conllu_matching import TreebankMatcher
from morphdata.corpus.blocks import Block
from morphdata.corpus.treebank import TreebankWord
from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically, write_json
from morphdata.files.text import Text, write_lines
from morphdata.report.signature import extend_signature

_RESTORED_FILE, REPORT_FILE = "restored.txt", "report.html"


class _AnnotatedBlock(NamedTuple):
    block: Block
    tags: Sequence[TreebankWord] | None
    gold_words: Sequence[TreebankWord] | None


def write_evaluation(
    model_directory: Path,
    source: Source,
    target: Text,
    output_directory: Path,
    tagging: TaggerConfig | None = None,
    *,
    gold: Path | None = None,
    overwrite: bool = False,
) -> Evaluation:
    """The CoNLL-U file `gold` fixes the scored words. One that is not simplified is an error."""
    tagging, markers = tagging or TaggerConfig(), [EVALUATION_FILE, _RESTORED_FILE, REPORT_FILE]
    inputs = [model_directory, *source.paths, target, tagging.conllu, gold]
    with create_directory_atomically(
        output_directory, markers=markers, overwrite=overwrite, inputs=inputs
    ) as directory:
        model, write = Model.load(model_directory), partial(write_lines, directory / _RESTORED_FILE)
        evaluation = evaluate_model(model, source, target, tagging, gold, write)
        write_json(directory / EVALUATION_FILE, evaluation)
        write_report(evaluation, directory / REPORT_FILE)
    return evaluation


def evaluate_model(
    model: Model,
    source: Source,
    target: Text,
    tagging: TaggerConfig,
    gold: Path | None,
    consume_lines: Callable[[Iterator[str]], object],
) -> Evaluation:
    """`consume_lines` must exhaust the iterator of restored lines."""
    counts, outcomes = Counter[str](), defaultdict[str, list[WordOutcomes]](list)
    consume_lines(_restore_lines(model, source, target, tagging, gold, counts, outcomes))
    tasks = [
        task
        for task in model.scheme.tasks
        if any(len(block.line_indices) for block in outcomes[task.name])
    ]
    if not tasks:
        scope = " outside the lines that the model was trained on" * bool(counts["in training"])
        raise InputError(f"has no words to evaluate on{scope}", gold or target)
    scores = {}
    verbal_tasks = [task for task in tasks if task.is_verbal]
    for name, members in {"all_words": tasks, "all_verbs": verbal_tasks}.items():
        if blocks := [block for task in members for block in outcomes[task.name]]:
            scores[name] = score_words(blocks, is_verbal=name == "all_verbs")
    for task in tasks:
        scores[task.name] = score_task(task, outcomes[task.name], model.classifiers.get(task.name))
    for entry in () if gold else scores.values():
        # Only simplified words are scored, so the oracle is trivially 1 unless classes are merged.
        entry |= {"coverage": None, "oracle": entry["oracle"] if entry["oracle"] < 1 else None}
    return Evaluation(
        signature=extend_signature(
            model.signature, {"counted": gold.name if gold else "as simplified"}
        ),
        lines=counts["lines"],
        words=counts["words"],
        simplified_share_of_words=counts["simplified"] / counts["words"],
        words_in_training_sentences=counts["in training"],
        tasks=[task.name for task in tasks],
        **scores,
    )


def _restore_lines(
    model: Model,
    source: Source,
    target: Text,
    tagging: TaggerConfig,
    gold: Path | None,
    counts: Counter[str],
    outcomes: dict[str, list[WordOutcomes]],
) -> Iterator[str]:
    """Yield the restored lines, and accumulate `counts` and each task's `outcomes`."""
    scheme, matcher = model.scheme, TreebankMatcher(gold, target) if gold else None
    blocks = read_inflected_blocks(model, source, target, "Evaluating")
    annotated_blocks = (
        _AnnotatedBlock(
            block,
            tags,
            list(matcher.match_lines(block.target.iter_word_lists(), block.first_line))
            if matcher
            else None,
        )
        for block, tags in tag_blocks(blocks, tagging, target)
    )

    def evaluate_block(
        item: _AnnotatedBlock, dumps: dict[str, DumpFeatures]
    ) -> tuple[list[str], dict[str, int], list[WordOutcomes]]:
        labelled = label_block(scheme, item.block, item.tags)
        block = labelled.block
        samples = model.features.extract_samples(labelled.block, labelled.placeholders, dumps)
        evaluator = BlockEvaluator(model, labelled, samples, item.gold_words)
        words = select_words(samples, evaluator.predicted_forms)
        lines = block.tokens.apply_edits(
            SurfaceRealizer(scheme, block, words).build_edits().values()
        )
        block_counts = {"lines": len(lines), "words": len(block.target.ids)}
        block_counts |= {
            "simplified": len(labelled.placeholders),
            "in training": evaluator.excluded_count,
        }
        return lines, block_counts, list(map(evaluator.evaluate_task, range(len(scheme.tasks))))

    for lines, block_counts, block_outcomes in map_blocks(
        model.features, source, annotated_blocks, evaluate_block, lambda item: item.block
    ):
        counts.update(block_counts)
        for task, task_outcomes in zip(scheme.tasks, block_outcomes, strict=True):
            outcomes[task.name].append(task_outcomes)
        yield from lines
    if matcher:
        matcher.validate_end()
