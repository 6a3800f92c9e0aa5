"""The Python API of morphology generation and correction."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ddag_morph.ddag.classifier import Kernel
from ddag_morph.evaluation.evaluate import evaluate_model
from ddag_morph.evaluation.results import Evaluation
from ddag_morph.features.samples import Preset
from ddag_morph.model.bundle import ModelBundle
from ddag_morph.model.header import FILE_NAMES
from ddag_morph.model.model import Model
from ddag_morph.pipeline.correct import (
    CorrectionConfig,
    correct_file,
    correct_segments,
    get_language,
)
from ddag_morph.pipeline.report import Change, CorrectionReport, UnconvertedSentence
from ddag_morph.pipeline.restore import restore_segments
from ddag_morph.pipeline.segmented_text import open_segments
from ddag_morph.pipeline.settings import InflectorConfig
from ddag_morph.pipeline.simplify import simplify_blocks
from ddag_morph.pipeline.train_bundle import fit_bundle
from ddag_morph.pipeline.verbatim import merge_edited_lines
from ddag_morph.source import Source
from morphdata.analysis.external_taggers import TaggerConfig
from morphdata.files.output import create_directory_atomically
from morphdata.files.streams import make_rereadable
from morphdata.files.text import Text, TextLike, to_text
from morphdata.lexicon.loading import LexiconLike
from morphdata.segments.formats import FileFormat
from morphdata.style import StyleConstraints
from morphdata.style.constraints import Address, Gender, Number
from morphoscope.correction.encoders import load_pair_encoder
from morphoscope.correction.options import create_corrector_options


class Inflector:
    """Removes, restores and corrects the inflection of a translation, with a DDAG of SVMs.

    Each text is a path or a list of lines, raw or tokenized, with one sentence on each line.
    """

    def __init__(self, bundle: ModelBundle, device: str | None = None):
        self.bundle, self._device = bundle, device

    def __repr__(self) -> str:
        return f"<Inflector {self.bundle.signature}>"

    @property
    def model(self) -> Model:
        """The DDAG model, which exists only if training had a source."""
        return self.bundle.get_ddag()

    @classmethod
    def train(
        cls,
        source: TextLike | None,
        target: TextLike,
        *,
        lexicon: LexiconLike,
        language: str = InflectorConfig.language,
        words: str | Sequence[str] | None = None,
        encoder: str | None = None,
        max_words: int = InflectorConfig.max_words,
        corrector_words: int | None = None,
        encoder_words: int = InflectorConfig.encoder_words,
        preset: Preset = "full",
        tagger: str | None = None,
        parsers: str | Sequence[str] = (),
        sparse: bool = True,
        networks: bool = True,
        kernel: Kernel = "linear",
        c: float | Sequence[float] = (),
        order: str | Sequence[str] = (),
        baselines: bool = False,
        seed: int = InflectorConfig.seed,
        encoding: str = "utf-8",
        device: str | None = None,
        any_text: bool = False,
    ) -> Inflector:
        """Train a model, as `morph-ddag train` does.

        Args:
            source: The source text. With None, only a corrector is trained.
            target: Correct, inflected text: the line-aligned translation of `source`.
            lexicon: One or more lexicons, treebanks or `unimorph:CODE`, or a model's directory.
            language: The code of the translation's language.
            words: `all`, or some of `verbs`, `nouns`, `adjectives`, `determiners` and `pronouns`.
                Default: `verbs` with a source, and otherwise `all`.
            encoder: A pretrained model, such as `hf:FacebookAI/xlm-roberta-base`. The corrector
                fine-tunes it, and the DDAG gets its states as features.
            max_words: A longer translation is sampled down to this many words.
            corrector_words: How many words the corrector's network trains on, in all passes.
                Default: 3,000,000. If it is given, a corrector is trained even without `networks`.
            encoder_words: How many words the corrector fine-tunes `encoder` on.
            preset: `paper` selects the classes and features of Hernández Huerta et al. (2010).
            tagger: A spaCy model that helps to tag the translation.
            parsers: Two spaCy models, the source's and the target's, for dependency features.
            sparse: Use the features of the text. Without them, `encoder` is required.
            networks: Train the two LSTMs and the corrector, which take most of the time.
            kernel: The SVMs' kernel. Any but `linear` is limited to 50,000 placeholders.
            c: The SVMs' C, or several values. By default it is selected on held-out sentences.
            order: The class names of one or more tasks, in the order of their DDAGs. By default
                it is selected on held-out sentences.
            baselines: Also fit one-vs-rest SVMs and AdaBoost, for `evaluate`.
            seed: The seed of sampling, initialization and held-out splits.
            encoding: The character encoding of `lexicon`.
            device: The torch device of the networks and the encoder. Default: a GPU if available.
            any_text: Skip the checks of language and alignment.

        Returns:
            The trained model. Nothing is written until `save` is called.
        """
        config = InflectorConfig(
            language=language,
            words=("all" if source is None else "verbs") if words is None else words,
            corrector_words=corrector_words,
            encoder_words=encoder_words,
            encoder=encoder,
            max_words=max_words,
            preset=preset,
            parsers=parsers,
            sparse=sparse,
            networks=networks,
            kernel=kernel,
            c=c,  # type: ignore[arg-type]  # Validation wraps a single value.
            order=order,
            baselines=baselines,
            seed=seed,
        )
        bundle = fit_bundle(
            None if source is None else _create_source(source, device, any_text),
            to_text(target, "target"),
            lexicon,
            config,
            TaggerConfig(tagger=tagger),
            create_corrector_options(device, any_text),
            encoding,
        )
        return cls(bundle, device)

    @classmethod
    def load(cls, folder: str | Path, *, device: str | None = None) -> Inflector:
        """Load a model.

        Args:
            folder: An output directory of `save` or `morph-ddag train`.
            device: The torch device of the networks and the encoder. Default: a GPU if available.

        Returns:
            The stored model. Its encoder, if it has one, is loaded on first use.
        """
        return cls(ModelBundle.load(Path(folder)), device)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the model in the format of `morph-ddag train`.

        Args:
            folder: The directory to create.
            overwrite: Replace an existing model.
        """
        with create_directory_atomically(
            Path(folder), markers=FILE_NAMES, overwrite=overwrite
        ) as directory:
            self.bundle.save(directory)

    def simplify(
        self, text: TextLike, *, tagger: str | None = None, any_text: bool = False
    ) -> list[str]:
        """Replace each word that the model can restore by a placeholder.

        Args:
            text: Inflected text in the model's language.
            tagger: A spaCy model that helps to tag `text`.
            any_text: Skip the check of the text's language.

        Returns:
            The simplified lines.
        """
        text, tagging = to_text(text, "text"), TaggerConfig(tagger=tagger)
        blocks = simplify_blocks(self.model.scheme, text, tagging, any_text=any_text)
        return _collect_lines(text, (line for block in blocks for line in block.render_lines()))

    def restore(
        self,
        source: TextLike | None,
        simplified: TextLike,
        *,
        address: Address | Sequence[Address | None] | None = None,
        speaker: Gender | Sequence[Gender | None] | None = None,
        addressee: Gender | Sequence[Gender | None] | None = None,
        addressee_number: Number | Sequence[Number | None] | None = None,
        protected_terms: TextLike | None = None,
        format: FileFormat | None = None,
        skipped: list[UnconvertedSentence] | None = None,
        any_text: bool = False,
    ) -> list[str]:
        """Inflect the placeholders of a translation.

        Args:
            source: The source text, or None if `simplified` is a file that contains it.
            simplified: Its line-aligned translation, with placeholders.
            address: The `formal` or the `informal` second person. Like the next three, it is one
                value, or a list with a value or None for each segment.
            speaker: The gender of the first person: `feminine` or `masculine`.
            addressee: The gender of the second person.
            addressee_number: The number of the second person: `singular` or `plural`.
            protected_terms: Words and phrases that never change: a list, or a file of lines.
            format: `text`, `po`, `xliff`, `tmx`, `jsonl` or `tsv`. Default: by the file's suffix.
            skipped: A list to append each unconverted sentence to, with its `segment`, `line`,
                `text` and `reason`.
            any_text: Skip the checks of language and alignment.

        Returns:
            The inflected lines.
        """
        config, report = self._create_config(locals()), CorrectionReport()
        texts = to_text(simplified, "simplified"), _create_optional_source(source, config)
        with open_segments(*texts, format, self.model.scheme.code) as text:
            lines = text.collect_lines(
                restore_segments(self.model, text, config, Counter(), report)
            )
        if skipped is not None:
            skipped += report.skipped
        return lines

    def correct(
        self,
        source: TextLike | None,
        translation: TextLike,
        *,
        address: Address | Sequence[Address | None] | None = None,
        speaker: Gender | Sequence[Gender | None] | None = None,
        addressee: Gender | Sequence[Gender | None] | None = None,
        addressee_number: Number | Sequence[Number | None] | None = None,
        protected_terms: TextLike | None = None,
        format: FileFormat | None = None,
        min_confidence: float | None = None,
        tagger: str | None = None,
        changes: list[Change] | None = None,
        skipped: list[UnconvertedSentence] | None = None,
        any_text: bool = False,
    ) -> list[str]:
        """Correct the agreement errors that exceed a confidence threshold.

        Args:
            source: The source text, or None if there is none or `translation` contains it.
            translation: Inflected text, or the path of a PO, XLIFF, TMX, JSON Lines or TSV file.
            address: The `formal` or the `informal` second person. Like the next three, it is one
                value, or a list with a value or None for each segment.
            speaker: The gender of the first person: `feminine` or `masculine`.
            addressee: The gender of the second person.
            addressee_number: The number of the second person: `singular` or `plural`.
            protected_terms: Words and phrases that never change: a list, or a file of lines.
            format: `text`, `po`, `xliff`, `tmx`, `jsonl` or `tsv`. Default: by the file's suffix.
            min_confidence: From 0 to 1. Default: the model's threshold.
            tagger: A spaCy model that helps a model without a corrector to tag `translation`.
            changes: A list to append each edit to, with its `line`, `character`, `before`, `after`
                and `confidence`.
            skipped: A list to append each unconverted sentence to, with its `segment`, `line`,
                `text` and `reason`.
            any_text: Skip the checks of language and alignment.

        Returns:
            The lines of the corrected text or file.
        """
        config, report = self._create_config(locals()), CorrectionReport()
        texts = to_text(translation, "translation"), _create_optional_source(source, config)
        with open_segments(*texts, format, get_language(self.bundle)) as text:
            lines = text.collect_lines(correct_segments(self.bundle, text, config, report))
        if changes is not None:
            changes += (finding.to_change() for finding in report.findings)
        if skipped is not None:
            skipped += report.skipped
        return lines

    def check(
        self,
        source: TextLike | None,
        translation: TextLike,
        *,
        address: Address | Sequence[Address | None] | None = None,
        speaker: Gender | Sequence[Gender | None] | None = None,
        addressee: Gender | Sequence[Gender | None] | None = None,
        addressee_number: Number | Sequence[Number | None] | None = None,
        protected_terms: TextLike | None = None,
        format: FileFormat | None = None,
        min_confidence: float | None = None,
        tagger: str | None = None,
        any_text: bool = False,
    ) -> CorrectionReport:
        """List the edits that `correct` would make, as `morph-ddag correct --check` does.

        Args:
            source: The source text, or None if there is none or `translation` contains it.
            translation: Inflected text, or the path of a PO, XLIFF, TMX, JSON Lines or TSV file.
            address: The `formal` or the `informal` second person. Like the next three, it is one
                value, or a list with a value or None for each segment.
            speaker: The gender of the first person: `feminine` or `masculine`.
            addressee: The gender of the second person.
            addressee_number: The number of the second person: `singular` or `plural`.
            protected_terms: Words and phrases that never change: a list, or a file of lines.
            format: `text`, `po`, `xliff`, `tmx`, `jsonl` or `tsv`. Default: by the file's suffix.
            min_confidence: From 0 to 1. Default: the model's threshold.
            tagger: A spaCy model that helps a model without a corrector to tag `translation`.
            any_text: Skip the checks of language and alignment.

        Returns:
            A report. Each of its `findings` has a `segment`, `line`, `character`, `before`,
            `after`, `features`, `controller` and `confidence`. `skipped` is as in `correct`.
        """
        config, text = self._create_config(locals()), to_text(translation, "translation")
        return correct_file(
            self.bundle, _create_optional_source(source, config), text, None, config
        )

    def correct_file(
        self,
        source: TextLike | None,
        translation: TextLike,
        *,
        out: str | Path,
        address: Address | Sequence[Address | None] | None = None,
        speaker: Gender | Sequence[Gender | None] | None = None,
        addressee: Gender | Sequence[Gender | None] | None = None,
        addressee_number: Number | Sequence[Number | None] | None = None,
        protected_terms: TextLike | None = None,
        format: FileFormat | None = None,
        min_confidence: float | None = None,
        tagger: str | None = None,
        any_text: bool = False,
        overwrite: bool = False,
    ) -> CorrectionReport:
        """Write a corrected copy of a file, in which only the changed words differ.

        Args:
            source: The source text, or None if there is none or `translation` contains it.
            translation: Inflected text, or the path of a PO, XLIFF, TMX, JSON Lines or TSV file.
            out: The file to create.
            address: The `formal` or the `informal` second person. Like the next three, it is one
                value, or a list with a value or None for each segment.
            speaker: The gender of the first person: `feminine` or `masculine`.
            addressee: The gender of the second person.
            addressee_number: The number of the second person: `singular` or `plural`.
            protected_terms: Words and phrases that never change: a list, or a file of lines.
            format: `text`, `po`, `xliff`, `tmx`, `jsonl` or `tsv`. Default: by the file's suffix.
            min_confidence: From 0 to 1. Default: the model's threshold.
            tagger: A spaCy model that helps a model without a corrector to tag `translation`.
            any_text: Skip the checks of language and alignment.
            overwrite: Replace an existing file.

        Returns:
            The report that `check` returns.
        """
        config, text = self._create_config(locals()), to_text(translation, "translation")
        files = _create_optional_source(source, config)
        return correct_file(self.bundle, files, text, Path(out), config, overwrite=overwrite)

    def _create_config(self, arguments: Mapping[str, Any]) -> CorrectionConfig:
        """`arguments` are the `locals()` of a method that corrects or restores."""
        styles = {item.name: arguments[item.name] for item in fields(StyleConstraints)}
        line_options = {
            name: list(value)
            for name, value in styles.items()
            if isinstance(value, Iterable) and not isinstance(value, str)
        }
        terms = arguments["protected_terms"]
        return CorrectionConfig(
            style=StyleConstraints(**styles | dict.fromkeys(line_options)),
            line_options=line_options,
            tagging=TaggerConfig(tagger=arguments.get("tagger")),
            options=create_corrector_options(self._device, arguments["any_text"]),
            min_confidence=arguments.get("min_confidence"),
            protected_terms=None if terms is None else to_text(terms, "protected_terms"),
            file_format=arguments["format"],
        )

    def evaluate(
        self,
        source: TextLike,
        target: TextLike,
        *,
        gold: str | Path | None = None,
        tagger: str | None = None,
        any_text: bool = False,
    ) -> Evaluation:
        """Simplify a reference translation, restore it, and score the result.

        Args:
            source: The source text. Lines that the model was trained on are excluded.
            target: Its line-aligned reference translation.
            gold: A CoNLL-U file that specifies the words to score, and their classes.
            tagger: A spaCy model that helps to tag `target`.
            any_text: Skip the checks of language and alignment.

        Returns:
            A dictionary with the content of `evaluation.json`, which docs/formats.md describes.
        """
        texts = _create_source(source, self._device, any_text), to_text(target, "target")
        gold = Path(gold) if gold else None
        return evaluate_model(self.model, *texts, TaggerConfig(tagger=tagger), gold, list)


def _create_source(text: TextLike, device: str | None, any_text: bool) -> Source:
    text = to_text(text, "source")
    return Source(text, device=device, any_text=any_text, load_encoder=load_pair_encoder)


def _create_optional_source(text: TextLike | None, config: CorrectionConfig) -> Source | None:
    return None if text is None else config.options.create_source(to_text(text, "source"))


def _collect_lines(text: Text, edited_lines: Iterable[str]) -> list[str]:
    """`edited_lines` must not have started to read `text`."""
    with make_rereadable(text):
        return list(merge_edited_lines(text, edited_lines, keep_framing=False))
