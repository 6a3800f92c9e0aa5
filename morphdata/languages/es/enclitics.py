"""Attach pronouns to a Spanish verb and detach them, with the written accent that results."""

import re
from collections.abc import Iterator, Sequence

from morphdata.languages.es.function_words import CLITICS

_ADD_ACCENT, REMOVE_ACCENT = str.maketrans("aeiou", "áéíóú"), str.maketrans("áéíóú", "aeiou")
# The vowels of one syllable: a strong one with weak ones around it, or weak ones alone.
_NUCLEUS = re.compile("[iuü]*[aeoáéó][iu]?|[íú]|[iuü]+")


def attach_clitics(form: str, clitics: Sequence[str]) -> str:
    """Join pronouns to a verb, which keeps its stress: `da`, `me` and `lo` make `dámelo`."""
    if not clitics or not (nuclei := list(_NUCLEUS.finditer(form))):
        return form + "".join(clitics)
    accented = [
        index
        for index, nucleus in enumerate(nuclei)
        if nucleus[0] != nucleus[0].translate(REMOVE_ACCENT)
    ]
    stressed = accented[0] if accented else max(0, len(nuclei) - 1 - (form[-1] in "aeiouns"))
    if clitics[0] in ("nos", "se", "os") and form.endswith("mos"):
        form = form[:-1]
    elif clitics[0] == "os" and form.endswith("d") and form != "id":
        form = form[:-2] + form[-2].replace("i", "í")
    if not re.search("[aeo][íú]|[íú][aeo]", form) and form[-1] != "í":
        start, end = nuclei[stressed].span()
        form = form.translate(REMOVE_ACCENT)
        if len(nuclei) - stressed + len(clitics) > 2:
            strong = re.search("[aeo]", form[start:end])
            offset = start + strong.start() if strong else end - 1
            form = form[:offset] + form[offset].translate(_ADD_ACCENT) + form[offset + 1 :]
    return form + "".join(clitics)


def detach_clitics(word: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each form and clitics that attach as `word`. Few of the forms are verbs."""
    for stem, clitics in _strip_clitics(word, ()):
        unaccented = stem.translate(REMOVE_ACCENT)
        stressed = re.sub(
            "[aeiou](?=n?$)", lambda vowel: vowel[0].translate(_ADD_ACCENT), unaccented
        )
        for form in dict.fromkeys([stem, unaccented, stressed, f"{unaccented}s", f"{unaccented}d"]):
            if attach_clitics(form, clitics) == word:
                yield form, clitics


def _strip_clitics(stem: str, stripped: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    # Clitics attach in the order of CLITICS.
    for clitic in CLITICS[: CLITICS.index(stripped[0]) if stripped else None]:
        if stem.endswith(clitic) and len(remainder := stem.removesuffix(clitic)) > 1:
            yield remainder, (clitic, *stripped)
            yield from _strip_clitics(remainder, (clitic, *stripped))
