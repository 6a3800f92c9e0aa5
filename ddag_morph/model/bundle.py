"""All that `train` writes: a DDAG model, a corrector, or both."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ddag_morph.corrector.model import Corrector
from ddag_morph.corrector.serialization import load_corrector, save_corrector
from ddag_morph.model.header import (
    HEADER_FILE,
    MALFORMED_DATA_ERRORS,
    NO_DDAG_MESSAGE,
    STORAGE_VERSION,
    read_header,
)
from morphdata.errors import InputError
from morphdata.files.output import write_json
from morphdata.files.records import from_stored, to_stored
from morphdata.validation.language import LanguageProfile

if TYPE_CHECKING:  # Importing it takes seconds, and the corrector does not need it.
    from ddag_morph.model.model import Model


@dataclass(frozen=True)
class ModelBundle:
    ddag: Model | None  # None if there was no source.
    corrector: Corrector | None  # None before format 3, and if no networks were trained.
    signature: str
    source_profile: LanguageProfile | None = None

    def get_ddag(self) -> Model:
        if self.ddag is None:
            raise InputError(f"the model {NO_DDAG_MESSAGE}")
        return self.ddag

    def save(self, directory: Path) -> None:
        header = {
            "format_version": STORAGE_VERSION,
            "has_ddag": self.ddag is not None,
            "has_corrector": self.corrector is not None,
            "signature": self.signature,
            "source_profile": self.source_profile and to_stored(self.source_profile),
        }
        if self.corrector:
            save_corrector(self.corrector, directory)
            analyzer = self.corrector.analyzer
            header |= {"language": analyzer.code, "words": analyzer.word_classes}
        if self.ddag:
            header |= self.ddag.save_parts(directory)
        write_json(directory / HEADER_FILE, header)

    @classmethod
    def load(cls, directory: Path, *, only_to_correct: bool = False) -> ModelBundle:
        """With `only_to_correct`, the DDAG model is loaded only if there is no corrector."""
        header, ddag = read_header(directory), None
        try:
            corrector = load_corrector(directory) if header["has_corrector"] else None
            if not corrector or (header["has_ddag"] and not only_to_correct):
                from ddag_morph.model.model import Model

                ddag = Model.load(directory)
            profile = header.get("source_profile")
            profile = from_stored(LanguageProfile, profile) if profile else None
            return cls(ddag, corrector, header["signature"], profile)
        except InputError:
            raise
        except MALFORMED_DATA_ERRORS as error:
            raise InputError(f"is damaged or incomplete ({error})", directory) from None
