"""A paradigm table that compiles the paradigms of further words when they are looked up."""

from collections.abc import Callable
from dataclasses import dataclass

from morphdata.lexicon.paradigms import Paradigm, ParadigmTable


@dataclass(frozen=True)
class OnDemandParadigmTable(ParadigmTable):
    """The result for a form does not depend on which other forms were looked up."""

    # Returns the paradigms of a form that `records` lacks, or None if there are none.
    load_table: Callable[[str], ParadigmTable | None]

    def analyze(self, form: str) -> list[tuple[Paradigm, int]]:
        matches, table = super().analyze(form), self.load_table(form)
        return matches + table.analyze(form) if table else matches

    def get_paradigms(self, lemma: str) -> list[Paradigm]:
        paradigms, table = super().get_paradigms(lemma), self.load_table(lemma)
        return paradigms + table.get_paradigms(lemma) if table else paradigms
