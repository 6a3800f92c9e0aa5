"""fairseq's beam search with static shapes, so that a GPU replays each step as one graph.

A step never synchronizes with the host. It writes a small record, which the host reads while later
steps run, and from which it rebuilds the hypotheses at the end.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.modules import module as torch_modules

from ..errors import UsageError
from ..kernels.recurrence import DecoderState
from ..kernels.selection import capture_verified_graph, select_candidates
from ..kernels.transfers import HostCopy
from ..models.decoder import LazyDecoder

# The number of steps that are queued before the host reads a record.
_PIPELINE_DEPTH = 2
# Dropping finished sentences needs a new graph, so it is limited to large, mostly idle batches.
_MIN_ROWS_TO_COMPACT, _MAX_ACTIVE_FRACTION = 256, 0.4
Hypothesis = dict[str, Tensor]


def supports_models(models: Any) -> bool:
    """Whether a graph can replay the decoders. It would skip hooks and a replaced `forward`."""
    decoders = [getattr(model, "decoder", None) for model in models]
    return all(
        type(decoder) is LazyDecoder
        and not decoder.has_dropout
        and decoder.select_step_backend().supports_graphs
        and not any(map(_is_hooked, decoder.modules()))
        for decoder in decoders
    )


def _is_hooked(module: torch.nn.Module) -> bool:
    has_global_hooks = (
        torch_modules._global_forward_hooks or torch_modules._global_forward_pre_hooks
    )
    has_hooks = module._forward_hooks or module._forward_pre_hooks or has_global_hooks
    return bool(has_hooks) or "forward" in vars(module)


class _Record(NamedTuple):
    """One step's result. Each array is (sentences, 2 * beam_size).

    The first `beam_size` columns are the best candidates. Those that end are complete hypotheses.
    The others are the best candidates that do not end, and become the next step's beam.
    """

    scores: Any  # Cumulative.
    token_ids: Any
    parents: Any  # Indices into the previous step's beam.


@dataclass
class _Beam:
    """The tensors that a step updates in place. Each sentence has `beam_size` rows."""

    states: list[DecoderState]  # One for each model.
    tokens: Tensor  # (rows,)
    scores: Tensor  # (rows,)
    record: Tensor  # (3, sentences, 2 * beam_size): a `_Record`, in float32.
    attention: Tensor  # (rows, source_length)

    def get_state(self) -> list[Tensor]:
        """Return the tensors that a step both reads and writes, the scores first."""
        decoder_tensors = [tensor for state in self.states for tensor in state.get_tensors()]
        return [self.scores, self.tokens, *decoder_tensors]


class StaticBeamSearch:
    """Translates one batch with the options of `generator`, a `SequenceGenerator`."""

    def __init__(self, generator: Any):
        self._generator = generator
        self._beam_size, self._special_count = generator.beam_size, generator.tgt_dict.nspecial
        self._decoders: list[LazyDecoder] = [model.decoder for model in generator.model.models]
        self._weights = [decoder.get_search_weights() for decoder in self._decoders]
        self._backend = self._weights[0].recurrence.backend
        self._needs_attention = all(decoder.need_attn for decoder in self._decoders)

    def search(
        self, net_input: dict[str, Tensor], first_token: int, output_device: torch.device
    ) -> list[list[Hypothesis]]:
        generator, source = self._generator, net_input["src_tokens"]
        max_length = int(generator.max_len_a * source.size(1) + generator.max_len_b)
        max_length = min(max_length, generator.max_len - 1)
        if generator.min_len > max_length:
            raise UsageError(f"--min-len {generator.min_len} exceeds the maximum, {max_length}")
        beam = self._create_beam(net_input, first_token)
        # (3, columns of `Candidates`): before `min_len`, from there on, and at `max_length`.
        all_penalties = self._create_penalties().to(source.device)
        penalties = torch.empty_like(all_penalties[0])
        history = _History(len(source), self._beam_size, generator.eos)
        sentence_ids = np.arange(len(source))
        pending: deque[tuple[Any, HostCopy]] = deque()
        replay: Callable[[], None] | None = None

        def run_step() -> None:
            self._advance_beam(beam, penalties)

        for step in range(max_length + 1):
            if step in (0, generator.min_len, max_length):
                phase = 2 if step == max_length else int(step >= generator.min_len)
                penalties.copy_(all_penalties[phase])
            if step and replay is None:  # The first step runs eagerly, and compiles the kernels.
                replay = capture_verified_graph(self._backend, run_step, beam.get_state())
            (replay or run_step)()
            pending.append((sentence_ids, HostCopy(beam.record)))
            if self._needs_attention:
                history.attention.append(beam.attention.clone())
            if len(pending) < _PIPELINE_DEPTH:
                continue
            history.append_record(*pending.popleft())
            active = np.flatnonzero(history.is_active[sentence_ids])
            if not len(active):
                break
            is_mostly_idle = len(active) <= _MAX_ACTIVE_FRACTION * len(sentence_ids)
            if is_mostly_idle and len(beam.tokens) >= _MIN_ROWS_TO_COMPACT:
                beam, replay = self._select_sentences(beam, active), None
                sentence_ids = sentence_ids[active]
        for entry in pending:
            history.append_record(*entry)
        exponent = generator.len_penalty if generator.normalize_scores else 0
        return history.build_hypotheses(exponent, output_device)

    def _create_beam(self, net_input: dict[str, Tensor], first_token: int) -> _Beam:
        source, beam_size = net_input["src_tokens"], self._beam_size
        outputs = self._generator.model.forward_encoder(net_input)
        states = [
            decoder.create_state(encoded, weights, copies=beam_size)
            for decoder, encoded, weights in zip(
                self._decoders, outputs, self._weights, strict=True
            )
        ]
        tokens = source.new_full((len(source) * beam_size,), first_token)
        scores = source.new_zeros(len(source), beam_size, dtype=torch.float32)
        scores[:, 1:] = -math.inf  # All hypotheses start identical, so only the first is extended.
        record = scores.new_empty(3, len(source), 2 * beam_size)
        attention = scores.new_empty(len(tokens), source.size(1))
        return _Beam(states, tokens, scores.flatten(), record, attention)

    def _create_penalties(self) -> Tensor:
        generator = self._generator
        penalties = torch.zeros(3, self._special_count + 2 * self._beam_size, dtype=torch.float32)
        penalties[:, generator.unk] = -generator.unk_penalty
        penalties[:, generator.pad] = penalties[0, generator.eos] = penalties[2] = -math.inf
        penalties[2, generator.eos] = 0
        return penalties

    def _advance_beam(self, beam: _Beam, penalties: Tensor) -> None:
        beam_size, sentence_count = self._beam_size, beam.record.size(1)
        new_states = [state.copy() for state in beam.states]
        logits, temperature = self._compute_logits(beam, new_states)
        log_probabilities, token_ids = select_candidates(
            logits, self._special_count, 2 * beam_size, temperature
        )
        scores = log_probabilities + penalties + beam.scores[:, None]
        scores = scores.nan_to_num(-math.inf, math.inf, -math.inf)
        scores, columns = scores.view(sentence_count, -1).topk(2 * beam_size)
        parents = columns // token_ids.size(1)
        token_ids = token_ids.view(sentence_count, -1).gather(1, columns)
        candidates = torch.stack([scores, token_ids.float(), parents.float()])
        # Each hypothesis ends in at most one way, so `beam_size` candidates always continue.
        ranks = torch.arange(2 * beam_size, device=scores.device)
        is_complete = (token_ids == self._generator.eos) & (scores > -math.inf)
        kept_columns = (
            ranks.add(is_complete, alpha=2 * beam_size).topk(beam_size, largest=False).indices
        )
        continued = candidates.gather(2, kept_columns.expand(3, -1, -1))
        torch.cat([candidates[..., :beam_size], continued], dim=2, out=beam.record)

        beam.scores.copy_(continued[0].flatten())
        beam.tokens.copy_(continued[1].flatten())
        first_rows = torch.arange(0, len(beam.tokens), beam_size, device=scores.device)
        parent_rows = (continued[2].long() + first_rows[:, None]).flatten()
        for state, new_state in zip(beam.states, new_states, strict=True):
            for buffer, values in zip(state.get_tensors(), new_state.get_tensors(), strict=True):
                torch.index_select(values, 0, parent_rows, out=buffer)

    def _compute_logits(self, beam: _Beam, states: list[DecoderState]) -> tuple[Tensor, float]:
        """Advance `states`, and return logits with the temperature that is left to apply."""
        logits, attention, temperature = [], [], self._generator.temperature
        for decoder, weights, state in zip(self._decoders, self._weights, states, strict=True):
            features, model_attention = decoder.decode_step(beam.tokens, weights, state)
            logits.append(weights.project_output(features))
            attention.append(model_attention)
        if self._needs_attention:
            torch.mean(torch.stack(attention).float(), 0, out=beam.attention)
        if len(logits) == 1:
            return logits[0], temperature
        log_probabilities = (torch.stack(logits).float() / temperature).log_softmax(2)
        return log_probabilities.logsumexp(0), 1.0

    def _select_sentences(self, beam: _Beam, indices: Any) -> _Beam:
        all_rows = indices[:, None] * self._beam_size + np.arange(self._beam_size)
        sentences, rows = (beam.tokens.new_tensor(array.ravel()) for array in (indices, all_rows))
        for state in beam.states:
            state.select_rows(rows)
            state.memory = state.memory.select_sentences(sentences, self._beam_size)
        record, attention = beam.record.index_select(1, sentences), beam.attention[rows]
        return _Beam(beam.states, beam.tokens[rows], beam.scores[rows], record, attention)


class _History:
    """The records of all steps, on the host, with one row for each sentence of the batch."""

    def __init__(self, sentence_count: int, beam_size: int, eos: int):
        self._beam_size, self._eos = beam_size, eos
        self._records: list[Any] = []
        self._sentence_ids: list[Any] = []
        # (step, sentence, column) of each complete hypothesis.
        self._endings: list[Any] = []
        self._complete_counts = np.zeros(sentence_count, int)
        self.attention: list[Tensor] = []  # For each step, (rows, source_length) on the device.

    @property
    def is_active(self) -> Any:
        return self._complete_counts < self._beam_size

    def append_record(self, sentence_ids: Any, copy: HostCopy) -> None:
        values = np.zeros((3, len(self._complete_counts), 2 * self._beam_size), np.float32)
        values[:, sentence_ids] = copy.get_result().numpy()
        best = _Record(*values[:, sentence_ids, : self._beam_size])
        is_complete = (best.token_ids == self._eos) & (best.scores > -math.inf)
        counts = self._complete_counts[sentence_ids, None] + is_complete.cumsum(1)
        rows, columns = np.nonzero(is_complete & (counts <= self._beam_size))
        self._complete_counts[sentence_ids] = counts[:, -1]
        steps = np.full_like(rows, len(self._records))
        self._endings.append(np.stack([steps, sentence_ids[rows], columns]))
        self._records.append(values)
        self._sentence_ids.append(sentence_ids)

    def build_hypotheses(
        self, length_exponent: float, device: torch.device
    ) -> list[list[Hypothesis]]:
        """Return each sentence's hypotheses as fairseq does, the best first."""
        if not self._complete_counts.all():
            raise UsageError("the model gives no finite score to any translation of a sentence")
        last_steps, sentences, columns = np.concatenate(self._endings, axis=1)
        lengths = last_steps + 1
        paths = np.zeros((3, len(lengths), lengths.max()), np.float32)
        for step in reversed(range(lengths.max())):
            start = last_steps.searchsorted(step)  # The hypotheses from here on have this step.
            paths[:, start:, step] = self._records[step][:, sentences[start:], columns[start:]]
            columns[start:] = paths[2, start:, step] + self._beam_size
        path = _Record(*paths)
        scores = path.scores[np.arange(len(lengths)), last_steps]
        scores /= (lengths ** float(length_exponent)).astype(np.float32)

        to_tensor = partial(torch.as_tensor, device=device)
        is_token, split_sizes = np.arange(lengths.max()) < lengths[:, None], lengths.tolist()
        tokens = to_tensor(path.token_ids[is_token].astype(np.int64)).split(split_sizes)
        differences = np.diff(path.scores, prepend=np.float32(0))[is_token]
        positional_scores = to_tensor(differences).split(split_sizes)
        score_tensors, empty = to_tensor(scores).unbind(0), torch.empty(0)
        attention = [empty] * len(lengths)
        if self.attention:
            weights = self._gather_attention(sentences, path.parents, is_token).to(device)
            attention = list(weights.T.split(split_sizes, dim=1))
        hypotheses: list[list[Hypothesis]] = [[] for _ in self._complete_counts]
        order = np.argsort(-scores, kind="stable")
        for index, sentence in zip(order.tolist(), sentences[order].tolist(), strict=True):
            hypotheses[sentence].append(
                {
                    "tokens": tokens[index],
                    "score": score_tensors[index],
                    "attention": attention[index],
                    "alignment": empty,
                    "positional_scores": positional_scores[index],
                }
            )
        return hypotheses

    def _gather_attention(self, sentences: Any, parents: Any, is_token: Any) -> Tensor:
        """Return (tokens, source_length): the attention with which each token was chosen."""
        rows, offset = parents.astype(np.int64), 0
        for step in range(rows.shape[1]):
            batch_indices = self._sentence_ids[step].searchsorted(sentences)
            rows[:, step] += offset + batch_indices * self._beam_size
            offset += len(self.attention[step])
        weights = torch.cat(self.attention)
        return weights[torch.from_numpy(rows[is_token]).to(weights.device)]
