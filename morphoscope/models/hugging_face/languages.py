"""Tell a multilingual translation model its languages, in the way that its family expects."""

import copy
import re
from typing import Any

from morphoscope.models.config import ModelConfig
from morphoscope.models.language_tags import resolve_language_tag

_LANGUAGE_TOKEN = re.compile(r"[a-z]{2,3}_[A-Z][A-Za-z]+")  # fr_XX, fra_Latn
# Marian's `>>fra<<` and MADLAD's `<2fr>`, which precede the source.
_TARGET_TAG = re.compile(r">>(\w+)<<|<2([a-z]{2,3}(?:[_-]\w+)?)>")


def select_language(tokenizer: Any, language: str | None, side: str) -> str | None:
    """Set the tokenizer's language for `side`, whose default would be English. Return its tag."""
    attribute = "src_lang" if side == "source" else "tgt_lang"
    if not hasattr(tokenizer, "src_lang"):
        return language
    tokens = [token for token in tokenizer.get_added_vocab() if _LANGUAGE_TOKEN.fullmatch(token)]
    # FSMT has one fixed language on each side.
    tags = list(getattr(tokenizer, "lang_code_to_id", tokens)) or [getattr(tokenizer, attribute)]
    setattr(tokenizer, attribute, tag := resolve_language_tag(language, tags, side))
    return tag


def find_target_tag(tokenizer: Any, config: ModelConfig, is_required: bool) -> str:
    """Return the target language's tag, or "" if the model has none or the prompt contains one."""
    matches = filter(None, map(_TARGET_TAG.fullmatch, tokenizer.get_vocab()))
    tags = {match[1] or match[2]: match[0] for match in matches}
    text = config.prefix + (config.prompt or "")
    if not tags or any(tag in text for tag in tags.values()):
        return ""
    if config.target_lang is None and not is_required:
        return ""
    return tags[resolve_language_tag(config.target_lang, sorted(tags), "target")]


def build_target_tokenizer(tokenizer: Any) -> Any:
    """FSMT's tokenizer would encode a target with the source's vocabulary and Moses rules."""
    if not hasattr(tokenizer, "tgt_vocab_size"):
        return tokenizer
    target_tokenizer = copy.deepcopy(tokenizer)
    target_tokenizer.encoder = {token: index for index, token in tokenizer.decoder.items()}
    target_tokenizer.src_lang = tokenizer.tgt_lang
    return target_tokenizer
