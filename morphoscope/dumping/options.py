"""The options of a dump."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from morphdata.dump.shards import Shard
from morphdata.errors import InputError
from morphdata.options import Count, ValidatedConfig

type Pooling = Literal["last", "first", "mean"]
type StoredType = Literal["float32", "float16"]


@dataclass(frozen=True, kw_only=True)
class DumpConfig(ValidatedConfig):
    layers: Sequence[str] = ()  # Default: the embedding and every whole layer.
    pooling: Pooling = "last"  # Which subwords represent a word.
    dtype: StoredType = "float32"
    tokenize: bool | None = None  # Default: if the text looks raw.
    any_text: bool = False  # Skip the language and alignment checks.
    max_tokens: Count = 4_000  # Per batch.
    num_shards: Count | None = None
    shard_id: int | None = None
    system: str | None = None  # The name in results.

    @property
    def shard(self) -> Shard | None:
        if self.num_shards is None and self.shard_id is None:
            return None
        if self.num_shards is None or self.shard_id is None:
            raise InputError("--num-shards and --shard-id require each other; pass both or neither")
        return Shard(self.shard_id, self.num_shards)
