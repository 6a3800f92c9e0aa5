"""Translation into several target languages, selected by a tag (Johnson et al., 2017)."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional

import torch
from fairseq import utils
from fairseq.data import ConcatDataset, Dictionary, LanguagePairDataset, PrependTokenDataset
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, load_langpair_dataset
from omegaconf import II
from torch import Tensor

from .. import safe_loading
from ..dictionaries import format_language_tag
from ..errors import UsageError
from ..hooks import erasure
from ..hooks.series import DumpSeries
from ..speedups.batching import BatchedPairDataset, RenumberedDataset
from . import language_metrics
from .data_checks import check_data
from .generators import RenumberedLanguageModel
from .translation import TranslationTask


@dataclass
class MultitargetConfig(TranslationConfig):
    target_langs: Optional[str] = field(  # noqa: UP045 (fairseq parses the annotation)
        default=None,
        metadata={"help": "comma-separated languages to train on; a checkpoint stores them"},
    )
    dump_input: str = field(default="", metadata={"help": "text to dump at each validation"})
    dump_dir: str = field(default="", metadata={"help": "directory for the dumps, named update-N"})
    dump_layers: str = field(default="", metadata={"help": "comma-separated; default: all"})
    eraser: str = field(
        default="", metadata={"help": "an affine map for the encoder's output when translating"}
    )
    blind_initial_state: bool = field(
        default=False,
        metadata={"help": "when translating, initialize the decoder from a masked source"},
    )
    saved_in: str = II("checkpoint.save_dir")
    restored_from: str = II("checkpoint.restore_file")
    finetuned_from: Optional[str] = II("checkpoint.finetune_from_model")  # noqa: UP045


class _ConcatTextDataset(ConcatDataset):
    def get_original_text(self, index: int) -> str:
        """`--replace-unk` calls this on raw text, of which generation loads one language."""
        return self.datasets[0].dataset.get_original_text(index)


@register_task("multitarget_translation", dataclass=MultitargetConfig)
class MultitargetTask(TranslationTask):
    """Reads the same files as `translation`. The target dictionary is the languages' union."""

    def __init__(self, cfg: MultitargetConfig):
        super().__init__(cfg, Dictionary(), Dictionary())
        self.data_directories = [Path(directory) for directory in utils.split_paths(cfg.data)]
        self.languages: list[str] = []  # Those whose tag and words are in the dictionaries.
        self.trained_languages: list[str] = []  # A subset, after fine-tuning on fewer.
        self.shares_tags = False  # Whether the target dictionary has the tags too.
        self.from_checkpoint = False
        self.series = DumpSeries(self) if cfg.dump_input or cfg.dump_dir else None

    @classmethod
    def setup_task(cls, cfg: MultitargetConfig, **_: Any) -> "MultitargetTask":
        if cfg.load_alignments:
            raise UsageError("multitarget_translation does not support --load-alignments")
        task = cls(cfg)
        sources = sorted({source for source, _ in task._find_language_pairs()})
        if cfg.source_lang is None and len(sources) != 1:
            raise UsageError(f"pass --source-lang; {cfg.data} has: {', '.join(sources) or 'none'}")
        cfg.source_lang = cfg.source_lang or sources[0]
        # Without --target-langs the choice is deferred, because a checkpoint may supply it.
        if cfg.target_langs:
            task._build_dictionaries(
                [name.strip() for name in cfg.target_langs.split(",") if name.strip()]
            )
        return task

    def state_dict(self) -> dict[str, Any]:
        languages = {"source_lang": self.cfg.source_lang, "target_langs": self.languages}
        languages |= {"trained_langs": self.trained_languages, "shares_tags": self.shares_tags}
        return {**super().state_dict(), **languages}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if not self.from_checkpoint and "target_langs" in state:
            self.shares_tags = state.get("shares_tags", False)
            self._build_dictionaries(state["target_langs"])
            self.trained_languages = state.get("trained_langs", self.languages)
        self.from_checkpoint = True
        self._resolve_languages()
        super().load_state_dict(state)

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        self._resolve_languages()
        if not (from_checkpoint or self.from_checkpoint):
            requested_languages = self.languages
            self.shares_tags = bool(getattr(cfg, "share_all_embeddings", False))
            self._build_dictionaries(self._get_checkpoint_languages())
            self.trained_languages = requested_languages
        model = super().build_model(cfg, from_checkpoint)
        if self.cfg.eraser:
            model.encoder.register_load_state_dict_post_hook(erasure.record_weight_hash)
        return model

    def _get_checkpoint_languages(self) -> list[str]:
        """A model that is fine-tuned on a subset of its languages keeps all its tags and words."""
        cfg = self.cfg
        paths = [f"{cfg.saved_in}/checkpoint_last.pt", cfg.finetuned_from]
        if cfg.restored_from != "checkpoint_last.pt":
            paths = [cfg.restored_from]
        if path := next((path for path in paths if path and Path(path).is_file()), None):
            stored_languages = (
                safe_loading.load(path, "meta").get("task_state", {}).get("target_langs", [])
            )
            if set(self.languages) <= set(stored_languages):
                return stored_languages
        return self.languages

    def get_target_language(self) -> str:
        """Return the language to translate into."""
        language, available = self.cfg.target_lang, self.trained_languages
        if language is None and len(available) == 1:
            return available[0]
        if language not in available:
            message = (
                "pass --target-lang" if language is None else f"unknown --target-lang {language}"
            )
            raise UsageError(f"{message}; this model translates into: {', '.join(available)}")
        return language

    def get_tag_id(self, language: str) -> int | None:
        return (
            self.src_dict.index(format_language_tag(language)) if len(self.languages) > 1 else None
        )

    @property
    def tag_ids(self) -> list[int]:
        return [tag_id for tag_id in map(self.get_tag_id, self.languages) if tag_id is not None]

    def load_dataset(
        self, split: str, epoch: int | None = None, combine: bool = False, **extra: Any
    ) -> None:
        self._resolve_languages()
        # Only fairseq-generate passes these arguments. Training and validation use every language.
        is_generating = epoch is None and "task_cfg" in extra
        languages = [self.get_target_language()] if is_generating else self.trained_languages
        check_data(self.cfg.data, [self.cfg.source_lang, *languages], training=split == "train")
        shard = (
            ((epoch or 1) - 1) % len(self.data_directories) if split == self.cfg.train_subset else 0
        )
        pairs = [
            self._load_pair(self.data_directories[shard], split, name, combine)
            for name in languages
        ]
        source = _ConcatTextDataset([source for source, _ in pairs])
        has_target = all(target is not None for _, target in pairs)
        target = _ConcatTextDataset([target for _, target in pairs]) if has_target else None
        dataset = LanguagePairDataset(
            source,
            source.sizes,
            self.src_dict,
            target,
            None if target is None else target.sizes,
            self.tgt_dict,
            left_pad_source=self.cfg.left_pad_source,
            left_pad_target=self.cfg.left_pad_target,
            num_buckets=self.cfg.num_batch_buckets,
            shuffle=split != "test",
            pad_to_multiple=self.cfg.required_seq_len_multiple,
        )
        self.datasets[split] = BatchedPairDataset.wrap_if_supported(dataset)

    def build_dataset_for_inference(
        self, src_tokens: list[Tensor], src_lengths: list[int], constraints: Any = None
    ) -> Any:
        if (tag_id := self.get_tag_id(self.get_target_language())) is not None:
            src_tokens = [torch.cat([ids.new_tensor([tag_id]), ids]) for ids in src_tokens]
            src_lengths = [length + 1 for length in src_lengths]
        return super().build_dataset_for_inference(src_tokens, src_lengths, constraints)

    def build_generator(self, models: Any, args: Any, *extra_args: Any, **options: Any) -> Any:
        # The hub builds a generator for every call, and a map must be applied only once.
        for model in models:
            if hasattr(model, "has_interventions"):
                continue
            model.has_interventions = True
            if self.cfg.eraser:
                erasure.apply_eraser(model.encoder, self.cfg.eraser)
            if self.cfg.blind_initial_state:
                erasure.mask_initial_state(model.encoder, self.tag_ids)
        extra = options.get("extra_gen_cls_kwargs") or {}
        if extra.get("lm_model") is not None:
            extra["lm_model"] = RenumberedLanguageModel(extra["lm_model"], self.tgt_dict)
        generator = super().build_generator(models, args, *extra_args, **options)
        if self.tag_ids and getattr(generator, "compute_alignment", False):
            raise UsageError("with several targets, --score-reference cannot --print-alignment")
        return generator

    def train_step(
        self,
        sample: Any,
        model: Any,
        criterion: Any,
        optimizer: Any,
        update_num: int,
        **options: Any,
    ) -> Any:
        if self.cfg.eraser or self.cfg.blind_initial_state:
            raise UsageError("--eraser and --blind-initial-state are for translating, not training")
        if self.series and update_num == 0:
            self.series.dump_initial_model(model)
        return super().train_step(sample, model, criterion, optimizer, update_num, **options)

    def post_validate(self, model: Any, stats: dict[str, Any], _aggregator: Any) -> None:
        if self.series:
            self.series.dump_model(model, stats["num_updates"], float(stats["loss"]))

    def valid_step(self, sample: dict[str, Any], model: Any, criterion: Any) -> Any:
        results = {}
        for language in self.trained_languages:
            batch = language_metrics.select_language(
                sample, self.get_tag_id(language), self.tgt_dict.pad()
            )
            if batch is not None:
                results[language] = super().valid_step(batch, model, criterion)
        return language_metrics.merge_results(results, self.trained_languages)

    def reduce_metrics(self, logging_outputs: list[dict[str, Any]], criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        for language in self.trained_languages:
            language_metrics.log_metrics(logging_outputs, language)

    def _find_language_pairs(self) -> set[tuple[str, str]]:
        files = (
            path.name.removesuffix(".idx") for path in self.data_directories[0].glob("*.*-*.*")
        )
        names = (name.split(".")[-2] for name in files if not name.endswith(".bin"))
        return {(name.partition("-")[0], name.partition("-")[2]) for name in names}

    def _find_target_languages(self) -> list[str]:
        paths = self.data_directories[0].glob("dict.*.txt")
        return sorted({path.stem.removeprefix("dict.") for path in paths} - {self.cfg.source_lang})

    def _resolve_languages(self) -> None:
        if self.languages:
            return
        available = (
            [self.cfg.target_lang] if self.cfg.target_lang else self._find_target_languages()
        )
        if len(available) != 1:
            raise UsageError(f"pass --target-langs; {self.cfg.data} has: {', '.join(available)}")
        self._build_dictionaries(available)

    def _load_language_dictionary(self, language: str) -> Dictionary:
        path = self.data_directories[0] / f"dict.{language}.txt"
        if not path.is_file():
            available = ", ".join(self._find_target_languages()) or "none"
            raise UsageError(f"unknown language {language}: no {path}; known targets: {available}")
        try:
            return self.load_dictionary(str(path))
        except Exception as error:  # fairseq raises a bare Exception for invalid UTF-8.
            raise UsageError(f"{path}: {error}") from None

    def _build_dictionaries(self, languages: list[str]) -> None:
        self.languages = self.trained_languages = sorted(set(languages))
        source, joint = self._load_language_dictionary(self.cfg.source_lang), Dictionary()
        self.target_dictionaries = {
            name: self._load_language_dictionary(name) for name in self.languages
        }
        for language, dictionary in self.target_dictionaries.items():
            for index in range(dictionary.nspecial, len(dictionary)):
                joint.add_symbol(dictionary.symbols[index], dictionary.count[index])
            if len(self.languages) > 1:
                if (tag := format_language_tag(language)) in source:
                    raise UsageError(f"{self.cfg.data}: the source text has the tag {tag}")
                source.add_symbol(tag)
        for language in self.languages if self.shares_tags and self.languages[1:] else ():
            joint.add_symbol(format_language_tag(language))
        # In place: fairseq-generate stores references to both before it loads the checkpoint.
        self.src_dict.__dict__ = source.__dict__
        self.tgt_dict.__dict__ = joint.__dict__

    def _load_pair(
        self, directory: Path, split: str, language: str, combine: bool
    ) -> tuple[Any, Any]:
        dictionary, tag_id = self.target_dictionaries[language], self.get_tag_id(language)
        try:
            pair = load_langpair_dataset(
                str(directory),
                split,
                self.cfg.source_lang,
                self.src_dict,
                language,
                dictionary,
                combine=combine,
                dataset_impl=self.cfg.dataset_impl,
                upsample_primary=max(self.cfg.upsample_primary, 1),
                left_pad_source=self.cfg.left_pad_source,
                left_pad_target=self.cfg.left_pad_target,
                max_source_positions=self.cfg.max_source_positions - (tag_id is not None),
                max_target_positions=self.cfg.max_target_positions,
                truncate_source=self.cfg.truncate_source,
            )
        except FileNotFoundError:
            raise UsageError(f"{directory}: no {split} data for the target {language}") from None
        joint_ids = torch.tensor([self.tgt_dict.index(symbol) for symbol in dictionary.symbols])
        target = None if pair.tgt is None else RenumberedDataset(pair.tgt, joint_ids)
        return PrependTokenDataset(pair.src, tag_id), target
