"""Reject a combination of lexicons that are of different languages."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from random import Random

from morphdata.errors import InputError
from morphdata.lexicon.diacritics import strip_optional_marks
from morphdata.lexicon.table import get_form_key

_MIN_FORM_COUNT, _SAMPLE_SIZE = 500, 2_000
# Lexicons that share this fraction of the smaller one's forms need no language identification.
_MIN_SHARED_FRACTION = 0.3


def validate_languages(forms_by_path: Mapping[Path, Iterable[str]]) -> None:
    """Raise if two lexicons share few forms, and are identified as different languages."""
    from morphdata.validation.language import build_word_lines, detect_language_mismatch

    forms = {path: sorted(set(items)) for path, items in forms_by_path.items()}
    keys = {path: set(get_form_key("\n".join(items)).split("\n")) for path, items in forms.items()}

    def sample_lines(path: Path) -> list[str]:
        sample = Random(0).sample(forms[path], min(_SAMPLE_SIZE, len(forms[path])))
        return build_word_lines(strip_optional_marks(form).lower() for form in sample)

    for earlier_path, path in combinations(forms, 2):
        form_count = min(len(keys[earlier_path]), len(keys[path]))
        shared_count = len(keys[earlier_path] & keys[path])
        if form_count < _MIN_FORM_COUNT or shared_count >= _MIN_SHARED_FRACTION * form_count:
            continue
        if names := detect_language_mismatch(sample_lines(path), sample_lines(earlier_path)):
            message = f"is in {names[0]}, but {earlier_path} is in {names[1]}"
            raise InputError(f"{message}; expected lexicons of one language", path)
