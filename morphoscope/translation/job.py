"""Translate a text greedily, with any eraser and steering direction."""

from morphdata.files.text import Text
from morphoscope.models.protocol import ModelAdapter
from morphoscope.translation.decoding import translate_ids
from morphoscope.translation.interventions import DirectionLike, load_interventions
from morphoscope.translation.options import TranslateOptions
from morphoscope.translation.output_language import validate_output_language
from morphoscope.translation.preprocessing import TextPreprocessor, read_model_input


def translate_text(
    model: ModelAdapter, text: Text, options: TranslateOptions, steer: DirectionLike | None
) -> list[str]:
    interventions = load_interventions(model, options, steer)
    lines = read_model_input(model, text)
    reader = TextPreprocessor(model, model.seq2seq.source, text, lines, options)
    sources = [reader.encode_line(line) for line in lines if line.strip()]
    if not options.any_text:
        validate_output_language(model, sources, options.max_tokens)
    outputs = iter(translate_ids(model, sources, options.max_tokens, interventions))
    return [next(outputs) if line.strip() else "" for line in lines]
