"""Convert the records of published test sets to the fields of `Pair`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from morphdata.corpus.parallel import read_parallel
from morphdata.errors import InputError
from morphoscope.contrast.types import Pair

type Row = Mapping[str, Any]

GENEVAL_FILE_NAME = re.compile(
    r"(.*)(?:feminine|masculine)(.*?\.([a-z]+)[-_]([a-z]+)\.)(?:\3|\4)(\.\w+)?"
)
LINGEVAL_CATEGORY = re.compile(
    r"np_agreement|subj_verb_agreement|subj_adequacy|polarity_(particle|affix)_\w+"
    r"|verb_particle|auxiliary|compound|transliteration"
)
# The key of the correct sentence in morphoscope's format, in BLiMP and in MultiBLiMP.
REFERENCE_KEYS = frozenset(["reference", "sentence_good", "sen"])

_GENEVAL_MARKUP = re.compile(r"</?[FM]>")
_CONTRAPRO_KEYS = frozenset(["src segment", "ref segment"])
_CONTRAPRO_CATEGORY = re.compile(r"\w+:\w+")
_ANTECEDENT_LOCATIONS = {True: "intrasegmental", False: "external", None: "unknown"}
_UNCATEGORIZED = "uncategorized"
_FEATURES = {
    # LingEval97
    "np_agreement": "gender",
    "subj_verb_agreement": "number",
    "subj_adequacy": "number",
    # BLiMP
    "subject_verb_agreement": "number",
    "determiner_noun_agreement": "number",
    "anaphor_number_agreement": "number",
    "anaphor_gender_agreement": "gender",
    # MultiBLiMP: agreement of the subject with a verb or a participle
    **dict.fromkeys(["SV-#", "SP-#"], "number"),
    **dict.fromkeys(["SV-G", "SP-G"], "gender"),
    **dict.fromkeys(["SV-P", "SP-P"], "person"),
}


def get_feature(pair: Pair) -> str:
    """Return the grammatical feature that `pair` tests, or else its category's last word."""
    if pair.item is not None and _CONTRAPRO_CATEGORY.fullmatch(pair.category):
        return "gender"
    feature = _FEATURES.get(pair.subcategory or "") or _FEATURES.get(pair.category)
    return feature or pair.category.split()[-1]


def is_lingeval_record(record: Row) -> bool:
    return isinstance(record.get("errors"), list) and _CONTRAPRO_KEYS.isdisjoint(record)


def convert_record(record: Row, record_number: int) -> list[Row]:
    """Return the fields of each pair in `record`, whose keys identify its format."""
    if not _CONTRAPRO_KEYS.isdisjoint(record):
        return _convert_contrapro(record, record_number)
    if is_lingeval_record(record):
        return [{**record, **error, "category": error.get("type")} for error in _get_errors(record)]
    if "reference" not in record:
        if "sentence_good" in record or "sentence_bad" in record:
            return [_convert_blimp(record)]
        if "sen" in record or "wrong_sen" in record:
            return [_convert_multiblimp(record)]
    return [record]


def get_text(record: Row, key: str) -> str:
    """Return `record[key]`, which must be a string that is not blank."""
    if not (isinstance(text := record.get(key), str) and text.strip()):
        keys = ", ".join(map(str, record))[:200]
        raise InputError(f"a pair has no text for `{key}`; its keys are: {keys}")
    if "\0" in text:  # JSON can escape it, and `pairs.csv` could not be read back.
        raise InputError(f"`{key}` contains a NUL character: {text!r:.60}")
    return text


def _get_errors(record: Row) -> list[Row]:
    errors = record.get("errors")
    if not (isinstance(errors, list) and all(isinstance(error, Mapping) for error in errors)):
        raise InputError(f"`errors` must be a list of objects, not {errors!r:.60}")
    return errors


def _convert_blimp(record: Row) -> Row:
    phenomenon, paradigm = record.get("linguistics_term"), record.get("UID", record.get("uid"))
    if phenomenon == "s-selection":  # BLiMP's 12 published phenomena merge these two.
        phenomenon = "argument_structure"
    return {
        "reference": get_text(record, "sentence_good"),
        "contrastive": get_text(record, "sentence_bad"),
        "category": phenomenon or paradigm or _UNCATEGORIZED,
        "subcategory": paradigm if phenomenon else None,
    }


def _convert_multiblimp(record: Row) -> Row:
    distance = record.get("distance")  # Negative if the verb precedes its subject.
    if isinstance(distance, str):
        distance = distance.removeprefix("-")
    elif isinstance(distance, int | float):
        distance = abs(distance)
    return {
        "reference": get_text(record, "sen"),
        "contrastive": get_text(record, "wrong_sen"),
        "category": record.get("phenomenon") or _UNCATEGORIZED,
        "language": record.get("lang"),
        "distance": distance,
        "word": record.get("head"),
        "changed": record.get("swap_head"),
        "controller": record.get("child"),
    }


def _convert_contrapro(record: Row, item: int) -> list[Row]:
    """Use the groups of ContraPro's `evaluate.py`, whose categories are such as `it:sie`."""
    source_pronoun, pronoun = (
        get_text(record, f"{side} pronoun").strip() for side in ("src", "ref")
    )
    is_intrasegmental = record.get("intrasegmental", "")
    shared_fields = {
        "source": get_text(record, "src segment"),
        "reference": get_text(record, "ref segment"),
        "category": f"{source_pronoun}:{pronoun}".lower(),
        "item": item,
        "word": pronoun,
        "controller": record.get("ref ante head"),
        "source_context": record.get("source_context"),
        "target_context": record.get("target_context"),
        "antecedent_distance": record.get("ante distance"),
        "antecedent_location": _ANTECEDENT_LOCATIONS[is_intrasegmental]
        if isinstance(is_intrasegmental, bool | None)
        else None,
    }
    if not (errors := _get_errors(record)):
        raise InputError("`errors` is empty; an item needs at least one contrastive translation")
    return [
        shared_fields
        | {"contrastive": get_text(error, "contrastive"), "changed": error.get("replacement")}
        for error in errors
    ]


def read_geneval(directory: Path, file_name: re.Match[str]) -> Iterator[tuple[Row, Path, int]]:
    """Yield (fields, path, line number). Line n of the four files is one sentence.

    The files in `annotated/` mark gendered words as `<F>...</F>` and `<M>...</M>`.
    """
    prefix, infix, source_language, target_language, suffix = file_name.groups("")
    genders = "feminine", "masculine"
    paths = [
        directory / f"{prefix}{gender}{infix}{language}{suffix}"
        for language in (source_language, target_language)
        for gender in genders
    ]
    for line_number, annotated_lines in enumerate(read_parallel(paths), 1):
        lines = [_GENEVAL_MARKUP.sub("", line) for line in annotated_lines]
        for index, gender in enumerate(genders if any(map(str.strip, lines)) else ()):
            fields = {
                "source": lines[index],
                "reference": lines[2 + index],
                "contrastive": lines[3 - index],
                "category": f"{gender} gender",
                "line": line_number,
            }
            yield fields, paths[index], line_number
