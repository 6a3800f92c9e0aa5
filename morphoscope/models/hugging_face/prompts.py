"""Build the literal text that surrounds a source and its translation."""

import re
from dataclasses import dataclass
from typing import Any

from morphdata.errors import InputError
from morphdata.languages.codes import get_language_info
from morphoscope.models.config import ModelConfig

SOURCE_FIELD, TARGET_FIELD = "{source}", "{target}"
# Stand-ins for the two sentences while a chat template is rendered.
_SOURCE_MARKER, _TARGET_MARKER = "MorphoscopeSourceMarker", "MorphoscopeTargetMarker"
# The end of a label such as `German:`, which a space separates from the sentence after it.
_LABEL_END = re.compile(r"(:|[\s=-][=>]|→)\Z")
_SENTENCE_END = re.compile(r"[\w.!?。！？]\Z")
_WORD_END = re.compile(r"[A-Za-z0-9]\Z")
# An encoder's prefix needs no space after white space, or after an opening quote or bracket.
_OPEN_END = re.compile(r"""(\A|[\s"'“‘„«(\[])\Z""")


@dataclass(frozen=True)
class Template:
    """A model reads `before`, the source, `between`, the translation and `after`."""

    before: str = ""
    between: str = ""
    after: str = ""
    is_chat: bool = False

    def __str__(self) -> str:
        return f"{self.before}{SOURCE_FIELD}{self.between}{TARGET_FIELD}{self.after}"


def build_encoder_template(config: ModelConfig, tag: str) -> Template:
    """Return the text around an encoder's input. `tag` names the target language, or is empty."""
    _validate_literal_text(config)
    if config.separator is not None:
        raise InputError("--separator applies only to a decoder-only language model; remove it")
    before, after = _split_prompt(config.prompt or SOURCE_FIELD)
    prefix = config.prefix if _OPEN_END.search(config.prefix) else f"{config.prefix} "
    return Template(f"{tag} {prefix}{before}" if tag else prefix + before, after)


def build_decoder_template(config: ModelConfig, tokenizer: Any) -> Template:
    """Return the text around a language model's source and translation.

    `prefix` or `separator` without `prompt` spell out the whole text, so they disable the chat
    template and the default prompt.
    """
    _validate_literal_text(config)
    is_literal = config.prompt is None and (config.prefix != "" or config.separator is not None)
    is_chat = config.chat and bool(tokenizer.chat_template) and not is_literal
    prompt = config.prompt
    if prompt is None:
        prompt = SOURCE_FIELD if is_literal else _build_default_prompt(config, is_chat)
    before, after = _split_prompt(prompt)
    # Few-shot examples end with a sentence, and the prompt starts a new line.
    is_line_missing = config.prompt is not None and _SENTENCE_END.search(config.prefix)
    before = (f"{config.prefix}\n" if is_line_missing else _append_space(config.prefix)) + before
    if not is_chat:
        return Template(before, _append_space(after + _choose_separator(config, after)))
    if config.separator is not None:
        raise InputError("--separator cannot be used with a chat template; add --no-chat")
    return _render_chat(tokenizer, before + _SOURCE_MARKER + after)


def _validate_literal_text(config: ModelConfig) -> None:
    for option, text in (("--prefix", config.prefix), ("--separator", config.separator or "")):
        if SOURCE_FIELD in text:
            raise InputError(f"{option} is literal text; for {SOURCE_FIELD}, pass --prompt instead")


def _split_prompt(prompt: str) -> tuple[str, str]:
    if (count := prompt.count(SOURCE_FIELD)) != 1:
        raise InputError(
            f"--prompt {prompt[:80]!r} contains {SOURCE_FIELD} {count} times; expected it once, "
            f"as in 'Translate into German: {SOURCE_FIELD}'"
        )
    if field := re.search(r"\{(target|translation|(source|target|src|tgt)_lang\w*)\}", prompt):
        raise InputError(
            f"--prompt contains {field[0]}, which would stay literal text; "
            f"{SOURCE_FIELD} is the only field, and the translation follows the prompt"
        )
    before, _, after = prompt.partition(SOURCE_FIELD)
    return before, after


def _build_default_prompt(config: ModelConfig, is_chat: bool) -> str:
    if config.target_lang is None:
        return SOURCE_FIELD
    target = _get_language_name(config.target_lang, "--target-lang")
    source = config.source_lang and _get_language_name(config.source_lang, "--source-lang")
    if is_chat:
        direction = f"from {source} into {target}" if source else f"into {target}"
        return f"Translate {direction}: {SOURCE_FIELD}"
    return f"{source or 'Source'}: {SOURCE_FIELD}\n{target}:"


def _get_language_name(language: str, option: str) -> str:
    if (info := get_language_info(language)) is None:
        raise InputError(f"unknown {option} {language}; expected an ISO 639 code, or pass --prompt")
    return info.name


def _choose_separator(config: ModelConfig, after_source: str) -> str:
    """A prompt that ends in a label, or in a label and an opening quote, needs no line break."""
    if config.separator is not None:
        if not (after_source + config.separator):
            raise InputError("--separator is empty; expected the text before the translation")
        return config.separator
    is_open = re.search(r"""(\s["'“„«]?|：)\Z""", after_source)
    return "" if is_open or _LABEL_END.search(after_source) else "\n"


def _append_space(text: str) -> str:
    return f"{text} " if _LABEL_END.search(text) or _WORD_END.search(text) else text


def _render_chat(tokenizer: Any, user_turn: str) -> Template:
    """A multimodal template can require a list of typed parts instead of a string."""
    turns, reason = {"user": user_turn, "assistant": _TARGET_MARKER}, "it omits a message"
    for wrap_content in (str, lambda text: [{"type": "text", "text": text}]):
        messages = [{"role": role, "content": wrap_content(text)} for role, text in turns.items()]
        try:
            text = tokenizer.apply_chat_template(messages, tokenize=False)
        except Exception as error:  # A template can raise any exception.
            reason = " ".join(str(error).split())[:200]
            continue
        if len(parts := re.split(f"{_SOURCE_MARKER}|{_TARGET_MARKER}", text)) == 3:
            return Template(parts[0], parts[1], parts[2], is_chat=True)
    raise InputError(f"cannot apply the model's chat template ({reason}); pass --no-chat")
