"""`morph-probe compare`: the effect of an intervention on BLEU and on inflection accuracy."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from morphdata.annotation import Lexicon
from morphdata.files.output import create_file_atomically, write_csv
from morphdata.options import validate_option
from morphdata.report.arguments import collect_items
from morphdata.report.table import PValue, Record, Table
from morphoscope.evaluation.inputs import EvaluationTexts, collect_systems
from morphoscope.evaluation.job import EvaluationConfig, run_evaluation
from morphoscope.evaluation.overlap import OverlapMetric
from morphoscope.evaluation.records import ACCURACY, Measure
from morphoscope.evaluation.results import Evaluation


def compare_translations(
    reference: str | Path,
    outputs: str | Path | Iterable[str | Path],
    output_path: str | Path,
    lexicon: Lexicon | None = None,
    features: str | Sequence[str] = ("gender", "number"),
    *,
    language: str = "",
    any_text: bool = False,
    overwrite: bool = False,
) -> Table:
    """Test each output against the first, on the reference words that all of them cover.

    Args:
        reference: The path of the tokenized reference.
        outputs: The paths of translations that are tokenized like it.
        output_path: The CSV file to write.
        lexicon: A lexicon of their language. Without it, only BLEU is compared.
        features: The features to score.
        language: The code of their language. The default is to identify it.
        any_text: Skip the checks of the texts' language and alignment.
        overwrite: Whether to replace `output_path`.

    Returns:
        The table that was written, with a row for each output.
    """
    paths = [
        validate_option("outputs", path, Path)
        for path in collect_items(outputs, "outputs", "paths")
    ]
    texts = EvaluationTexts(list(collect_systems(paths)), paths, [Path(reference)])
    config = EvaluationConfig(
        language=language,
        features=features,
        shared_words=True,
        any_text=any_text or bool(lexicon and lexicon.any_text),
    )
    inputs = [*texts.texts, *(lexicon.input_paths if lexicon else ())]
    with create_file_atomically(Path(output_path), overwrite=overwrite, inputs=inputs) as path:
        evaluation = run_evaluation(
            texts,
            config,
            lexicon.index if lexicon else None,
            overlap_metrics=[OverlapMetric("BLEU", is_tokenized=True)],
            score_agreement=False,
        )
        scored_features = config.features if lexicon else ()
        measures = [Measure("BLEU"), *(Measure(ACCURACY, name.lower()) for name in scored_features)]
        table = Table.from_records(
            {"output": str(output)} | _create_columns(evaluation, system, measures)
            for output, system in zip(paths, texts.systems, strict=True)
        )
        write_csv(path, table.header, table.rows)
    return table


def _create_columns(evaluation: Evaluation, system: str, measures: Sequence[Measure]) -> Record:
    measurements = {item.measure: item for item in evaluation.measurements if item.system == system}
    tests = {
        Measure(test.metric, test.feature): test
        for test in evaluation.tests
        if (test.system, test.baseline) == (system, evaluation.systems[0])
    }
    columns: Record = {}
    for measure in measures:
        item, test, is_accuracy = (
            measurements[measure],
            tests.get(measure),
            measure.metric == ACCURACY,
        )
        value = "" if item.value is None else item.value  # None would drop the column.
        columns[f"{measure} right" if is_accuracy else str(measure)] = value
        columns[f"{measure} change"] = test.difference if test else None
        columns[f"{measure} p"] = PValue(test.p_value) if test else None
        if is_accuracy:
            columns[f"{measure} words"] = item.total
    return columns
