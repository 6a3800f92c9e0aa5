"""Italian, whose class adds the rules that remove feminine agreement."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from morphdata.languages.base import Language
from morphdata.languages.it.degender import degender_line
from morphdata.languages.it.lexicon import ItalianLexicon
from morphdata.lexicon.index import LexiconIndex


class Italian(Language):
    name = "Italian"

    def create_degenderer(self, lexicon: LexiconIndex) -> Callable[[str, Counter[str]], str]:
        return partial(degender_line, ItalianLexicon(lexicon))
