"""Time `patch` beside the same experiment in nnsight, and compare their log-odds.

python -m benchmarks.patch_speed DATA [--edits 12] [--flips]

Both translate Tatoeba sentences and their number edits with t5-small. They then patch each encoder
layer at each position, with its random baseline. nnsight needs edits of equal subword counts.
With --flips, both also decide whether each patched translation has the changed form.
"""

import argparse
import time
from itertools import batched, islice
from pathlib import Path

import numpy as np
import torch
import transformers as hf
from nnsight import NNsight
from transformers.modeling_outputs import BaseModelOutput

import morphoscope as ms
from benchmarks.corpora import LEXICONS
from benchmarks.markdown import print_markdown_table
from morphdata.files.text import read_lines
from morphoscope.contrast.options import PatchOptions
from morphoscope.contrast.patching.forms import TranslationChange
from morphoscope.contrast.patching.results import POSITIONS
from morphoscope.contrast.patching.sources import load_cases

MODEL, PREFIX, SEED = "google-t5/t5-small", "translate English to German: ", 1
BATCH_SIZE = 64  # Runs, each with two translations.


def select_cases(model, data: Path, count: int):
    lines = list(islice(read_lines(data / "tatoeba-ende/test.en.gz"), 600))
    lexicon = sorted((data / "ud/English-PUD").glob("*.conllu*"))
    inputs = {"text": lines, "lexicon": lexicon, "source_pairs": None, "feature": "number"}
    cases = load_cases(model.adapter, PatchOptions(), **inputs).cases
    return [case for case in cases if case.roles == case.edited_roles][:count]


class NNsightExperiment:
    """Caches the states once, batches all runs of a layer by length, and encodes each run once."""

    def __init__(self):
        self.network = hf.AutoModelForSeq2SeqLM.from_pretrained(MODEL).eval()
        self.tokenizer = hf.AutoTokenizer.from_pretrained(MODEL)
        self.encoder = NNsight(self.network.encoder)
        modules = [*self.encoder.block[:-1], self.encoder.final_layer_norm]
        self.layers = {"embedding": self.encoder.embed_tokens}
        self.layers |= {f"encoder.{depth}": module for depth, module in enumerate(modules, 1)}

    def pad(self, sources):
        rows = [[*ids, self.tokenizer.eos_token_id] for ids in sources]
        return self.tokenizer.pad({"input_ids": rows}, return_tensors="pt")

    def record_states(self, sources):
        states = {}
        with self.encoder.trace(**self.pad(sources)):
            for name, module in self.layers.items():
                output = module.output
                states[name] = (output[0] if isinstance(output, tuple) else output).save()
        return states

    def compute_effects(self, layer, sources, states, edits):
        """Return each run's log-odds, and whether it flips a decided edit."""
        inputs, module = self.pad(sources), self.layers[layer]
        with self.encoder.trace(**inputs):
            output = module.output
            output = output[0] if isinstance(output, tuple) else output
            output[:] = states[:, : output.size(1)]
            encoded = self.encoder.output.last_hidden_state.save()
        texts = [text for edit in edits for text in (edit.translation, edit.changed_translation)]
        targets = self.tokenizer(texts, padding=True, return_tensors="pt")
        logits = self.network(
            encoder_outputs=(encoded.repeat_interleave(2, 0),),
            attention_mask=inputs.attention_mask.repeat_interleave(2, 0),
            decoder_input_ids=self.network.prepare_decoder_input_ids_from_labels(targets.input_ids),
            use_cache=False,
        ).logits
        logprobs = logits.log_softmax(2).gather(2, targets.input_ids[..., None])[..., 0]
        log_odds = (logprobs * targets.attention_mask).sum(1).view(-1, 2).diff()[:, 0].tolist()
        flips = [None] * len(edits)
        if rows := [row for row, edit in enumerate(edits) if edit.form]:
            outputs = self.network.generate(
                encoder_outputs=BaseModelOutput(last_hidden_state=encoded[rows]),
                attention_mask=inputs.attention_mask[rows],
                max_new_tokens=2 * encoded.size(1) + 10,
            )
            for row, ids in zip(rows, outputs, strict=True):
                edit, text = edits[row], self.tokenizer.decode(ids, skip_special_tokens=True)
                change = TranslationChange(edit.translation, "", edit.form, edit.changed_form)
                flips[row] = int(change.occurs_in(text))
        return zip(log_odds, flips, strict=True)

    @torch.no_grad()
    def run(self, cases, edits):
        """Return the effects by line, layer, position and whether the change is random."""
        all_sources = [ids for case in cases for ids in (case.original, case.edited)]
        self.network.generate(**self.pad(all_sources), max_new_tokens=60)
        items = [item for item in zip(cases, edits, strict=True) if item[1].changed_translation]
        items.sort(key=lambda item: len(item[0].original))
        original = self.record_states([case.original for case, _ in items])
        edited, results = self.record_states([case.edited for case, _ in items]), {}
        for layer in self.layers:
            runs = []
            for row, (case, edit) in enumerate(items):
                base, rng = original[layer][row], np.random.default_rng([SEED, edit.line])
                noise = torch.from_numpy(rng.standard_normal(base.shape, np.float32))
                noise /= noise.norm(dim=1, keepdim=True)
                roles = [*case.roles, *["rest"] * (len(base) - len(case.roles))]
                for position, selected in POSITIONS.items():
                    mask = torch.tensor([role in selected for role in roles])[:, None]
                    delta = (edited[layer][row] - base) * mask
                    changes = delta, noise * delta.norm(dim=1, keepdim=True)
                    for is_random, change in enumerate(changes if mask.any() else ()):
                        key = edit.line, layer, position, is_random
                        runs.append((key, case.original, base + change, edit))
            for batch in batched(runs, BATCH_SIZE, strict=False):
                keys, sources, states, batch_edits = zip(*batch, strict=True)
                effects = self.compute_effects(layer, sources, torch.stack(states), batch_edits)
                results.update(zip(keys, effects, strict=True))
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--edits", type=int, default=12)
    parser.add_argument("--flips", action="store_true")
    options = parser.parse_args()
    model, experiment = ms.load(f"hf:{MODEL}", prefix=PREFIX, device="cpu"), NNsightExperiment()
    cases = select_cases(model, options.data, options.edits)
    pairs = [
        {"source": " ".join(edit.words), "edited_source": " ".join(edit.edited_words)}
        | {"roles": " ".join(edit.roles)}
        for edit in (case.edit for case in cases)
    ]
    settings = {"layers": list(experiment.layers), "dimensions": 0, "seed": SEED, "any_text": True}
    if options.flips:
        settings["target_lexicon"] = options.data / LEXICONS["de"]
    # Neither side is timed with its imports and its first call.
    ms.patch(model, source_pairs=pairs[:1], feature="number", **settings | {"layers": "encoder.6"})
    experiment.record_states([cases[0].original])

    start = time.process_time()
    patches = ms.patch(model, source_pairs=pairs, feature="number", **settings)
    middle = time.process_time()
    expected = experiment.run(cases, patches.edits)
    seconds = {"morphoscope": middle - start, "nnsight": time.process_time() - middle}
    rows = [[name, f"{value:.1f}"] for name, value in seconds.items()]
    print_markdown_table(["", "CPU-seconds"], rows)
    actual = {(o.line, o.layer, o.position, o.random): o for o in patches.outcomes if o.layer}
    assert actual.keys() == expected.keys()
    error = max(
        abs(row.changed_logprob - row.translation_logprob - expected[key][0])
        for key, row in actual.items()
    )
    mismatch_count = sum(row.flipped != expected[key][1] for key, row in actual.items())
    print(f"\n{seconds['nnsight'] / seconds['morphoscope']:.1f} times as fast.")
    print(f"{len(actual):,} log-odds of {len(cases)} edits differ by at most {error:.1e}.")
    print(f"{mismatch_count} flips differ.")


if __name__ == "__main__":
    main()
