"""Select the placeholder scheme and the feature templates of a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ddag_morph.english_spanish.scheme import SOURCE_LANGUAGE, TARGET_LANGUAGE, SpanishScheme
from ddag_morph.features.templates import Templates
from ddag_morph.placeholders.scheme import FORMAT_VERSION, PlaceholderScheme
from morphdata.errors import InputError
from morphdata.lexicon.paradigms import WORD_CLASSES

if TYPE_CHECKING:
    from ddag_morph.features.samples import FeatureConfig

DEFAULT_LANGUAGE = TARGET_LANGUAGE  # Also the only target language of format 1.


def create_scheme(
    code: str, word_classes: Sequence[str], version: int = FORMAT_VERSION
) -> PlaceholderScheme:
    """Return a scheme without a lexicon, which its `read_lexicon` or `load_json` adds."""
    scheme_class = SpanishScheme if code == TARGET_LANGUAGE else PlaceholderScheme
    return scheme_class(code, word_classes, version)


def create_generic_scheme() -> PlaceholderScheme:
    """Return a scheme for tokenization only, which keeps placeholders of any scheme whole."""
    scheme = create_scheme("", list(WORD_CLASSES))
    scheme.syntax = create_scheme(TARGET_LANGUAGE, scheme.word_classes).syntax
    return scheme


def create_templates(scheme: PlaceholderScheme, settings: FeatureConfig) -> Templates:
    """Return the paper's templates where they apply, and otherwise the generic ones."""
    is_verb_scheme = isinstance(scheme, SpanishScheme) and scheme.has_only_verbs
    if is_verb_scheme and settings.source_language == SOURCE_LANGUAGE:
        from ddag_morph.english_spanish.features import VerbTemplates  # Imports SciPy.

        assert isinstance(scheme, SpanishScheme)
        return VerbTemplates(scheme, settings)
    if settings.preset == "paper" or settings.parsers:
        raise InputError("--preset paper and --parsers are for Spanish verbs, from English")
    return Templates(scheme, settings.sparse)
