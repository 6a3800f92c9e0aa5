"""Find the cases in which the source edit changes an inflection in the translation."""

from collections.abc import Sequence
from math import log

from morphdata.annotation import Lexicon
from morphdata.files.text import Lines, extract_words
from morphoscope.contrast.patching.cases import PatchingCase, ResponsiveCase
from morphoscope.contrast.patching.forms import InflectionMatcher, find_undecided_change
from morphoscope.contrast.patching.results import TranslatedEdit
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.decoding import score_tokens, translate_ids

# Any perturbation can flip a near tie, so an edit must raise the changed form's odds tenfold.
_MIN_LOG_ODDS_SHIFT = log(10)


def translate_cases(
    model: ModelAdapter,
    cases: Sequence[PatchingCase],
    feature: str,
    lexicon: Lexicon | None,
    max_tokens: int,
) -> tuple[list[TranslatedEdit], list[ResponsiveCase]]:
    """Return a record of every case, and the responsive cases.

    `lexicon` is the target language's. Without it, every response is undecided.
    """
    sources = [ids for case in cases for ids in (case.original, case.edited)]
    texts = translate_ids(model, sources, max_tokens)
    rows = list(zip(cases, texts[::2], texts[1::2], strict=True))
    matcher = None
    if lexicon and any(map(extract_words, texts)):
        matcher = InflectionMatcher(lexicon, feature, texts, model.seq2seq.target.language)
    encoder = model.create_text_encoder(model.seq2seq.target, Lines([], "a translation"), [])
    candidates = []
    for case, original, edited in rows:
        response = (
            matcher.find_change(original, edited, case.edit)
            if matcher
            else find_undecided_change(original, edited)
        )
        if response:
            targets = (
                encoder.encode_line(response.translation),
                encoder.encode_line(response.changed_translation),
            )
            candidates.append(ResponsiveCase(case, response, targets))

    pairs = (
        (source, target)
        for item in candidates
        for source in (item.case.original, item.case.edited)
        for target in item.targets
    )
    scored = score_tokens(model.seq2seq, pairs, max_tokens)
    scores, items = {pair: logprobs.sum().item() for pair, logprobs in scored}, []
    for item in candidates:
        before, after = (
            scores[source, item.targets[1]] - scores[source, item.targets[0]]
            for source in (item.case.original, item.case.edited)
        )
        if after - before >= _MIN_LOG_ODDS_SHIFT:
            items.append(item)
    responses = {item.case: item.response for item in items}
    edits = [
        TranslatedEdit.from_edit(case.edit, original, edited, responses.get(case))
        for case, original, edited in rows
    ]
    return edits, items
