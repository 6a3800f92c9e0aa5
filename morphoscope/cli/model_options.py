"""The options shared by all commands that load a model."""

import logging
import warnings
from collections.abc import Callable
from functools import partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option, Typer

from morphdata.console import create_choice_option, run_app
from morphdata.errors import InputError
from morphoscope.loading import load
from morphoscope.models.config import ModelDtype
from morphoscope.models.imports import request_huge_pages

if TYPE_CHECKING:
    from morphoscope.model import Model

type ModelLoader = Callable[[], Model]
Tokenize = Annotated[
    bool | None, Option(help="Tokenize the text. Default: only if it looks untokenized.")
]
AnyText = Annotated[
    bool, Option("--any-text", help="Skip the checks of the text's language and alignment.")
]
MaxTokens = Annotated[int, Option(help="The maximum number of tokens in a batch.")]
System = Annotated[
    str | None, Option(help="The name in results and reports. Default: the model's.")
]


def _create_loader(
    model: Annotated[str, Argument(help="A fairseq checkpoint, or hf:NAME_OR_DIRECTORY.")],
    data: Annotated[
        Path | None, Option(help="The directory of a checkpoint's dictionaries. Default: its own.")
    ] = None,
    source_lang: Annotated[
        str | None, Option(help="The source language, for a multilingual model or a prompt.")
    ] = None,
    target_lang: Annotated[
        str | None, Option(help="The target language, for a multilingual model or a prompt.")
    ] = None,
    prompt: Annotated[
        str | None,
        Option(help=r"A prompt with {source}; a chat model's user turn. \n is a line break."),
    ] = None,
    no_chat: Annotated[bool, Option("--no-chat", help="Do not apply the chat template.")] = False,
    prefix: Annotated[
        str, Option(help="Literal text before the prompt or source, such as few-shot examples.")
    ] = "",
    separator: Annotated[
        str | None, Option(help=r"Literal text before a language model's translation. Default: \n.")
    ] = None,
    model_dtype: Annotated[
        str | None,
        create_choice_option(ModelDtype, "The data type of a Hugging Face model's weights."),
    ] = None,
    revision: Annotated[
        str | None, Option(help="A branch, tag or commit on the Hugging Face hub.")
    ] = None,
    subwords: Annotated[
        Path | None,
        Option(help="The source's SentencePiece model or BPE codes. Default: from --data."),
    ] = None,
    target_subwords: Annotated[
        Path | None, Option(help="The target's SentencePiece model or BPE codes.")
    ] = None,
    trust_dictionaries: Annotated[
        bool,
        Option("--trust-dictionaries", help="Do not check the dictionaries against the weights."),
    ] = False,
    untrained: Annotated[
        bool, Option("--untrained", help="Initialize the weights randomly, as a control.")
    ] = False,
    seed: Annotated[int, Option(help="The random seed, also of --untrained weights.")] = 1,
    device: Annotated[
        str | None,
        Option(help="A device such as cuda:1, or auto for all. Default: a GPU if there is one."),
    ] = None,
    cpu: Annotated[bool, Option("--cpu", help="Use the CPU, even if there is a GPU.")] = False,
) -> ModelLoader:
    if cpu and device not in (None, "cpu"):
        raise InputError(f"--cpu conflicts with --device {device}; pass only one")
    return partial(
        load,
        model,
        data=data,
        source_lang=source_lang,
        target_lang=target_lang,
        prompt=prompt and _expand_newlines(prompt),
        chat=not no_chat,
        prefix=_expand_newlines(prefix),
        separator=separator and _expand_newlines(separator),
        model_dtype=cast("ModelDtype | None", model_dtype),
        revision=revision,
        subwords=subwords,
        target_subwords=target_subwords,
        trust_dictionaries=trust_dictionaries,
        untrained=untrained,
        seed=seed,
        device="cpu" if cpu else device,
    )


def _expand_newlines(text: str) -> str:
    return text.replace(r"\n", "\n")


def add_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the first parameter of `command`, a `ModelLoader`, by MODEL and `load`'s options."""
    model_parameters = signature(_create_loader).parameters
    command_parameters = dict(list(signature(command).parameters.items())[1:])

    def run_command(**arguments: Any) -> None:
        loader = _create_loader(
            **{name: arguments[name] for name in arguments.keys() & model_parameters}
        )
        command(loader, **{name: arguments[name] for name in arguments.keys() & command_parameters})

    parameters = [
        parameter.replace(kind=Parameter.KEYWORD_ONLY)
        for parameter in {**command_parameters, **model_parameters}.values()
    ]
    run_command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run_command.__doc__ = command.__doc__
    return run_command


def run_quietly(app: Typer) -> None:
    request_huge_pages()
    logging.disable(logging.WARNING)  # Suppress fairseq's log messages.
    warnings.filterwarnings("ignore", module="torch|hydra|fairseq")  # Internal deprecations.
    run_app(app)
