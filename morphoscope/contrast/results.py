"""The metadata and the base class of contrastive scores and patching results (docs/formats.md)."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morphdata.errors import InputError
from morphdata.files.output import create_directory_atomically, write_json
from morphdata.files.records import from_stored, stored_keys, to_stored
from morphdata.files.text import read_json
from morphdata.report.results import BaseResults
from morphdata.report.signature import format_signature
from morphdata.report.table import Record, Table

if TYPE_CHECKING:
    from morphoscope.models.protocol import ModelAdapter

RUN_FILE, SUMMARY_FILE, FORMAT_VERSION = "contrast.json", "summary.csv", 1
# The signature field of each key of a model's metadata that, besides its weights, affects results.
CONDITION_FIELDS = {key: key for key in ("prompt", "model_dtype", "prefix")}
CONDITION_FIELDS["target_language"] = "target"


@stored_keys(
    *("format_version", "kind", "system", "training", "checkpoint_hash", "signature", "basis"),
    *("test_set", "eraser", "convention", "feature", "example", "counts", "prompt"),
    "pair_type",
)
@dataclass(frozen=True, kw_only=True)
class Run:
    """The content of `contrast.json`."""

    format_version: int = FORMAT_VERSION
    job_type: str  # `score` or `patch`.
    system: str
    training: str | None  # A digest that is equal only between training seeds of one system.
    checkpoint_hash: str
    signature: str
    dataset_digest: str | None = None  # Of the pairs or text. Runs that share it can be paired.
    test_set: str | None = None  # The name of their file.
    eraser: str | None = None  # A digest of the eraser's file.
    convention: str = "summed"  # Which score decides `accuracy`: `summed` or `per token`.
    feature: str | None = None  # The patched feature.
    example: str | None = None  # One translation, which exposes a wrong prompt or language.
    counts: dict[str, int] = field(default_factory=dict)  # Pairs or edits, by status.
    prompt: str | None = None  # A decoder-only model's prompt template.
    pair_type: str = "translation"  # Or `monolingual`, for pairs scored without a source.

    @classmethod
    def from_model(
        cls, model: ModelAdapter, system: str | None, settings: Mapping[str, object], **fields: Any
    ) -> Run:
        """`settings` go into the signature, and `fields` are the other fields of the run."""
        metadata = model.metadata
        conditions = {name: metadata.get(key) for key, name in CONDITION_FIELDS.items()}
        signature_fields = {"model": metadata["model"].partition("|")[0], **settings, **conditions}
        return cls(
            system=system or model.system,
            training=metadata["training"],
            checkpoint_hash=metadata["checkpoint_hash"],
            signature=format_signature(signature_fields),
            prompt=metadata.get("prompt"),
            **fields,
        )

    def format_counts(self) -> str:
        return "; ".join(f"{count:,} {status}" for status, count in self.counts.items() if count)

    @classmethod
    def read(cls, directory: Path) -> Run:
        try:
            run = from_stored(cls, read_json(directory / RUN_FILE))
        except TypeError as error:
            raise InputError(f"is damaged, or from a newer release ({error})", directory) from None
        if run.format_version != FORMAT_VERSION:
            versions = f"format_version is {run.format_version}, expected {FORMAT_VERSION}"
            message = f"is from a newer release ({versions}); upgrade morphoscope"
            raise InputError(message, directory)
        return run


class ContrastResults(BaseResults):
    run: Run

    @property
    @abstractmethod
    def summary(self) -> list[Record]:
        """The rows of `summary.csv`, each a dictionary by column name."""

    @property
    @abstractmethod
    def rows(self) -> Sequence[Any]:
        """The dataclass instances that are the rows of `pairs.csv` or `outcomes.csv`."""

    def _get_rows(self) -> Iterable[Mapping[str, Any]]:
        return map(to_stored, self.rows)

    def to_table(self) -> Table:
        return Table.from_records(self.summary)

    def write(self, directory: Path) -> None:
        write_json(directory / RUN_FILE, to_stored(self.run))
        Table.from_records(self.summary).export(directory / SUMMARY_FILE, self.run.signature)


def create_optional_directory(
    path: str | Path | None, marker: str, overwrite: bool, inputs: Iterable[object]
) -> AbstractContextManager[Path | None]:
    """Create a result directory atomically, or yield None if `path` is None."""
    if not path:
        return nullcontext()
    return create_directory_atomically(
        Path(path), markers=[marker, RUN_FILE], overwrite=overwrite, inputs=inputs
    )
