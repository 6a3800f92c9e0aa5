"""Corrections to the interface that `from_pretrained` returns."""

from typing import Any

from fairseq.hub_utils import GeneratorHubInterface
from fairseq.tasks.translation import TranslationTask
from torch import Tensor

from ..dictionaries import encode_line
from ..errors import UsageError
from .wrapping import Function, wrap_attribute


@wrap_attribute(GeneratorHubInterface, "encode")
def _encode_sentence(original: Function, hub: Any, sentence: str) -> Tensor:
    """fairseq encodes a literal `<pad>` as padding."""
    if not isinstance(hub.task, TranslationTask):
        return original(hub, sentence)
    return encode_line(hub.task, sentence, lambda text: hub.apply_bpe(hub.tokenize(text))).ids


@wrap_attribute(GeneratorHubInterface, "generate")
def _use_requested_languages(original: Function, hub: Any, *args: Any, **options: Any) -> Any:
    """fairseq silently ignores unknown keywords, such as `target_lang`."""
    if not isinstance(hub.task, TranslationTask):
        return original(hub, *args, **options)
    cfg = hub.task.cfg
    supported_languages = {
        "source_lang": [cfg.source_lang],
        "target_lang": getattr(hub.task, "trained_languages", [cfg.target_lang]),
    }
    for name, languages in supported_languages.items():
        if options.get(name) not in (None, *languages):
            expected = ", ".join(languages)
            raise UsageError(f"unknown {name} {options[name]}; expected one of: {expected}")
    default_language = cfg.target_lang
    cfg.target_lang = options.get("target_lang") or default_language
    try:
        return original(hub, *args, **options)
    finally:
        cfg.target_lang = default_language
