"""Subclasses that replace fairseq's translation tasks in its registry."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from fairseq import utils
from fairseq.models.lstm import LSTMEncoder
from fairseq.tasks import TASK_REGISTRY, translation, translation_multi_simple_epoch

from ..dictionaries import STATE_KEY, check_dictionaries, compute_dictionary_state, encode_line
from ..kernels.transfers import HostCopy
from ..speedups.batching import BatchedPairDataset
from .data_checks import check_data
from .generators import OUTPUT_DEVICE_KEY, AligningGenerator, Generator, WordAlignment


class _DictionaryHashMixin:
    """Stores dictionary hashes. Another dictionary of equal size would load, and permute words."""

    def state_dict(self: Any) -> dict[str, Any]:
        return {**super().state_dict(), STATE_KEY: compute_dictionary_state(self)}  # type: ignore[misc]

    def load_state_dict(self: Any, state: dict[str, Any]) -> None:
        check_dictionaries(self, state, (self.cfg or self.args).data)
        super().load_state_dict(state)  # type: ignore[misc]


class TranslationTask(_DictionaryHashMixin, translation.TranslationTask):
    _input_tokens: list[list[str]] | None = None
    _batch_ids: Sequence[int] = ()

    def load_dataset(self, split: str, *args: Any, **options: Any) -> None:
        languages = self.cfg.source_lang, self.cfg.target_lang
        check_data(self.cfg.data, languages, training=split == "train")
        super().load_dataset(split, *args, **options)
        self.datasets[split] = BatchedPairDataset.wrap_if_supported(self.datasets[split])

    def get_interactive_tokens_and_lengths(
        self, lines: list[str], encode: Callable[[str], str]
    ) -> tuple[list[torch.Tensor], list[int]]:
        encoded_lines = [encode_line(self, line, encode) for line in lines]
        self._input_tokens = [line.tokens for line in encoded_lines]
        return [line.ids for line in encoded_lines], [len(line.ids) for line in encoded_lines]

    def build_dataset_for_inference(self, *args: Any, **options: Any) -> Any:
        """`fairseq-interactive` does not tell `inference_step` which lines a batch holds."""
        dataset = super().build_dataset_for_inference(*args, **options)
        collate = dataset.collater

        def collate_and_record_ids(*samples: Any, **padding: Any) -> Any:
            batch = collate(*samples, **padding)
            self._batch_ids = batch.get("id", ())
            return batch

        if self._input_tokens:
            dataset.collater = collate_and_record_ids
        return dataset

    def get_batch_iterator(self, dataset: Any, *args: Any, **options: Any) -> Any:
        """Replace the default of one loader process by none, where it is slower.

        Without a GPU it competes with the model. A `BatchedPairDataset` leaves it only a few NumPy
        calls for each batch.
        """
        is_slower = isinstance(dataset, BatchedPairDataset) or not torch.cuda.is_available()
        if options.get("num_workers") == 1 and is_slower:
            options["num_workers"] = 0
        return super().get_batch_iterator(dataset, *args, **options)

    def train_step(
        self, sample: Any, model: Any, criterion: Any, *args: Any, **options: Any
    ) -> Any:
        """Return the logged losses on the host, so that logging does not wait for the update."""
        copies: dict[str, HostCopy] = {}

        def compute_loss(*arguments: Any) -> Any:
            loss, sample_size, log = criterion(*arguments)
            for name, value in log.items():
                if torch.is_tensor(value) and value.is_cuda:
                    copies[name] = HostCopy(value)
            return loss, sample_size, log

        loss, sample_size, log = super().train_step(sample, model, compute_loss, *args, **options)
        return loss, sample_size, log | {name: copy.get_result() for name, copy in copies.items()}

    def build_generator(
        self,
        models: Any,
        args: Any,
        seq_gen_cls: Any = None,
        extra_gen_cls_kwargs: dict[str, Any] | None = None,
        **options: Any,
    ) -> Any:
        generator_options = dict(extra_gen_cls_kwargs or {})
        # fairseq replaces unknown words by their alignments, but does not request alignments.
        replaces_unknown = getattr(args, "replace_unk", None) is not None
        alignment = getattr(args, "print_alignment", None) or ("hard" if replaces_unknown else None)
        if seq_gen_cls is None and alignment:
            seq_gen_cls = AligningGenerator
            generator_options |= {
                "print_alignment": alignment,
                "tag_ids": getattr(self, "tag_ids", []),
            }
            for model in models:
                model.decoder.need_attn = True
        return super().build_generator(
            models, args, seq_gen_cls or Generator, generator_options, **options
        )

    def inference_step(
        self, generator: Any, models: Any, sample: Any, *args: Any, **options: Any
    ) -> Any:
        device = next(models[0].parameters()).device
        if device.type == "cuda" and sample["net_input"]["src_tokens"].is_cpu:
            sample, args, options = utils.move_to_cuda((sample, args, options), device)
            sample[OUTPUT_DEVICE_KEY] = torch.device("cpu")
        inputs = sample["net_input"]
        # The stock LSTM moves padding to the right, which would misalign its attention.
        if all(isinstance(getattr(model, "encoder", None), LSTMEncoder) for model in models):
            pad, tokens = self.source_dictionary.pad(), inputs["src_tokens"]
            right_padded = utils.convert_padding_direction(tokens, pad, left_to_right=True)
            sample = {**sample, "net_input": {**inputs, "src_tokens": right_padded}}
        results = super().inference_step(generator, models, sample, *args, **options)
        for line_index, hypotheses in zip(self._batch_ids, results, strict=False):
            for hypothesis in hypotheses:
                if self._input_tokens and isinstance(hypothesis["alignment"], WordAlignment):
                    hypothesis["alignment"].source_words = self._input_tokens[line_index]
        return results


class TranslationMultiSimpleEpochTask(
    _DictionaryHashMixin, translation_multi_simple_epoch.TranslationMultiSimpleEpochTask
):
    def load_dataset(self, split: str, *args: Any, **options: Any) -> None:
        if not (self.args.fixed_dictionary or self.args.source_dict or self.args.target_dict):
            check_data(self.args.data, self.langs, training=split == "train")
        super().load_dataset(split, *args, **options)


TASK_REGISTRY["translation"] = TranslationTask
TASK_REGISTRY["translation_multi_simple_epoch"] = TranslationMultiSimpleEpochTask
