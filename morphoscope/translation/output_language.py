"""Check that a model writes the language that it is tested on.

A model that lacks its prompt or its language tag translates into another language, and yet ranks
forced translations well. So only its own output reveals the error.
"""

from collections.abc import Sequence

from morphdata.files.text import Lines, extract_words
from morphdata.languages.codes import get_language_name, normalize_language_code
from morphdata.validation.language import create_text_error, find_foreign_lines
from morphdata.validation.language_identification import identify_language
from morphoscope.models.inputs import Ids, get_source_span
from morphoscope.models.language_check import find_prompted_language, get_instruction
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.decoding import search_translations
from morphoscope.translation.interventions import NO_INTERVENTIONS

_SAMPLE_SIZE, _SAMPLE_TOKEN_COUNT, _SCREENING_SIZE = 24, 20, 6
# Of an output's words, the fraction in its reference above which no identifier is needed.
_MIN_REFERENCE_OVERLAP = 0.3
_MIN_ANSWER_REPEATS = 4
_LANGUAGE_MODEL_TOKEN_COUNT = 10


def validate_output_language(
    model: ModelAdapter, sources: Sequence[Ids], max_tokens: int, references: Sequence[str] = ()
) -> None:
    """Raise if the model's translations of `sources` are clearly in an unexpected language.

    The expected language is that of `references`, one for each source. Without them it is the
    one that `--target-lang` or the prompt names, if either does.
    """
    encoder = model.create_text_encoder(model.seq2seq.target, Lines([], "the translation"), [])
    # A target dictionary of one language, which has `piece_counts`, can produce no other.
    if encoder.subword_counts or model.metadata.get("untrained_seed") is not None:
        return
    expected = None if references else _get_requested_language(model)
    if not (references or expected):
        return
    # Decoding a few rows is bound by memory bandwidth, so a large language model gets short ones.
    token_count = _LANGUAGE_MODEL_TOKEN_COUNT if model.pair_tokenizer else _SAMPLE_TOKEN_COUNT
    indices = _select_sample(sources, token_count)

    def translate_sample(sample: Sequence[int]) -> list[str]:
        """An output that reaches the length limit is degenerate, and is replaced by ""."""
        rows = [sources[index] for index in sample]
        limits = [model.seq2seq.get_length_limit(len(ids)) for ids in rows]
        if model.pair_tokenizer:
            limits = [min(limit, 3 * token_count) for limit in limits]
        outputs = search_translations(
            model, rows, max_tokens, NO_INTERVENTIONS, max(limits, default=0)
        )
        return [
            encoder.decode_text(ids) if len(ids) < limit else ""
            for ids, limit in zip(outputs, limits, strict=True)
        ]

    outputs = translate_sample(indices[:_SCREENING_SIZE])
    if references:
        sampled_references = [references[index] for index in indices[:_SCREENING_SIZE]]
        if all(map(_overlaps_reference, outputs, sampled_references, strict=True)):
            return
        expected = identify_language(references)
    if expected is None:
        return
    # Each further row repeats a language model's whole prompt, so it needs grounds for suspicion.
    answers = list(filter(None, outputs))
    has_repeats = len(set(answers)) < len(answers)
    may_stop_early = model.pair_tokenizer is not None and not has_repeats
    if may_stop_early and (not answers or identify_language(answers) == expected):
        return
    outputs += translate_sample(indices[_SCREENING_SIZE:])
    if get_instruction(model) and references and _is_constant(outputs):
        raise create_text_error(
            f"the model answers nearly every source with {max(outputs, key=len)[:80]!r} or the "
            "like, and does not translate; check --prompt or --prefix"
        )
    if foreign_lines := find_foreign_lines(outputs, expected):
        language, example = foreign_lines
        origin = "the references are in" if references else "the requested target is"
        raise create_text_error(
            f"the model writes {get_language_name(language)}, such as {example[:80]!r}, but "
            f"{origin} {get_language_name(expected)}; check --prompt, --prefix and --target-lang"
        )


def _is_constant(outputs: Sequence[str]) -> bool:
    """Whether distinct sources get a few fixed answers, as under a classification task's prefix."""
    answers = list(filter(None, outputs))
    return len(answers) >= _MIN_ANSWER_REPEATS * max(2, len(set(answers)))


def _get_requested_language(model: ModelAdapter) -> str | None:
    if language := model.metadata.get("target_language"):
        return normalize_language_code(language)
    return find_prompted_language(model, is_target=True)


def _select_sample(sources: Sequence[Ids], token_count: int) -> list[int]:
    """Return the indices of distinct sources that are long enough to show a language."""
    indices = {tuple(ids): index for index, ids in enumerate(sources)}.values()
    lengths = [end - start for start, end in map(get_source_span, sources)]
    ranked = sorted(indices, key=lambda index: abs(lengths[index] - token_count))
    return ranked[:_SAMPLE_SIZE]


def _overlaps_reference(output: str, reference: str) -> bool:
    words = set(extract_words(output))
    return len(words & set(extract_words(reference))) > _MIN_REFERENCE_OVERLAP * len(words)
