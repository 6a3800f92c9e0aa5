"""Resolve a user's language code to one of a multilingual model's language tags."""

import re
from collections.abc import Sequence

from morphdata.errors import InputError
from morphdata.languages.codes import get_language_info

_MAX_LISTED_TAGS = 12


def resolve_language_tag(language: str | None, tags: Sequence[str], side: str) -> str:
    """Return the one of `tags` that `language` denotes: `tr` or `tur` selects `tur_Latn`.

    `side` is `source` or `target`, and names the option in the error message.
    """
    if language is None and len(tags) == 1:
        return tags[0]
    if language is not None and language in tags:
        return language
    matches = _find_matching_tags(language, tags) if language else []
    if len(matches) == 1:
        return matches[0]
    option, direction = f"--{side}-lang", "from" if side == "source" else "into"
    if matches:
        raise InputError(f"{option} {language} is ambiguous; expected one of: {', '.join(matches)}")
    problem = f"pass {option}" if language is None else f"unknown {option} {language}"
    ranked_tags = sorted(tags, key=lambda tag: not tag.startswith((language or "")[:2]))
    listing = ", ".join(ranked_tags[:_MAX_LISTED_TAGS])
    if len(tags) > _MAX_LISTED_TAGS:
        listing += f" and {len(tags) - _MAX_LISTED_TAGS} more"
    raise InputError(f"{problem}; this model translates {direction}: {listing}")


def _find_matching_tags(language: str, tags: Sequence[str]) -> list[str]:
    """Return the best matches. A variant such as `it_star` matches only its exact name."""
    if _is_variant(language):
        return []
    subtags = {tag: re.split("[_-]", tag)[0] for tag in tags if not _is_variant(tag)}
    requested = get_language_info(language)
    if requested is None:
        return [tag for tag, subtag in subtags.items() if subtag == language]
    infos = {tag: info for tag in subtags if (info := get_language_info(tag))}
    codes = {tag: {subtags[tag], info.iso_639_3} for tag, info in infos.items()}
    preferred = {requested.iso_639_3, re.split("[_-]", language)[0].lower()}
    matches = (
        [tag for tag in infos if codes[tag] & preferred]
        or [tag for tag, info in infos.items() if info.code == requested.code]
        or [tag for tag in infos if codes[tag] & set(requested.covered_codes)]
    )
    same_script = [tag for tag in matches if infos[tag].script == requested.script]
    is_script_named = requested.script.lower() in re.split("[_-]", language.lower())
    matches = same_script if same_script or is_script_named else matches
    same_name = [tag for tag in matches if _normalize_tag(tag) == _normalize_tag(language)]
    return same_name or [tag for tag in matches if tag == subtags[tag]] or matches


def _is_variant(tag: str) -> bool:
    return tag.partition("_")[2].islower()


def _normalize_tag(tag: str) -> str:
    return tag.lower().replace("-", "_")
