"""Edit and translate sources, then patch each layer, position, subspace and site."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from morphdata.annotation import Lexicon
from morphdata.console import track_progress
from morphdata.errors import InputError
from morphdata.files.text import Lines, TextLike
from morphdata.lexicon.loading import LexiconLike, list_lexicon_paths
from morphoscope.contrast.options import PatchOptions
from morphoscope.contrast.patching.ablation import ablate_attention_heads
from morphoscope.contrast.patching.attribution import patch_sites
from morphoscope.contrast.patching.batch import PatchBatch, group_items
from morphoscope.contrast.patching.cases import ResponsiveCase
from morphoscope.contrast.patching.directions import Directions
from morphoscope.contrast.patching.effects import EffectMeter
from morphoscope.contrast.patching.residual import ResidualPatcher
from morphoscope.contrast.patching.responses import translate_cases
from morphoscope.contrast.patching.results import OUTCOMES_FILE, Outcome, Patches
from morphoscope.contrast.patching.sites import Site, find_attention_heads, list_sites
from morphoscope.contrast.patching.source_pairs import SourcePairsLike
from morphoscope.contrast.patching.sources import CaseSet, load_cases
from morphoscope.contrast.results import Run, create_optional_directory
from morphoscope.model import Model, get_adapter
from morphoscope.models.protocol import ModelAdapter
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.translation.output_language import validate_output_language


class _Plan(NamedTuple):
    """What to patch and ablate."""

    source_layers: list[str]
    target_layers: list[str]
    sites: list[Site]
    ablated_sites: list[Site]


def patch(
    model: Model,
    text: TextLike | None = None,
    *,
    feature: str,
    lexicon: LexiconLike | None = None,
    source_pairs: SourcePairsLike | None = None,
    target_lexicon: LexiconLike | None = None,
    sites: Sequence[str] = PatchOptions.sites,
    top_sites: int = PatchOptions.top_sites,
    ablate: Sequence[str] = PatchOptions.ablate,
    layers: Sequence[str] = PatchOptions.layers,
    edits: int = PatchOptions.edits,
    dimensions: Sequence[int] | int = PatchOptions.dimensions,
    seed: int = PatchOptions.seed,
    tokenize: bool | None = None,
    any_text: bool = False,
    max_tokens: int = PatchOptions.max_tokens,
    system: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
) -> Patches:
    """Measure by activation patching where a source feature affects the translation.

    Args:
        model: A model from `load`.
        text: Source sentences to edit, as a path or a list of lines, or a CoNLL-U file.
        feature: `number`, `gender` or `tense`; with `source_pairs`, any name.
        lexicon: Of the source language: a lexicon, a treebank, `unimorph:CODE`, or a list of these.
            It is optional for CoNLL-U.
        source_pairs: Sentences that are already edited, instead of `text`: a TSV, CSV or JSON lines
            file with `source` and `edited_source`, a DataFrame, or a list of pairs.
        target_lexicon: A lexicon of the target language, which decides whether a word changed its
            form. Without one, only log-odds are reported.
        sites: Any of `residual` (the residual stream), `heads` (each attention head) and `mlp`
            (each MLP), or `none`.
        top_sites: How many attention heads and MLPs to patch exactly, by absolute attribution.
        ablate: Attention heads to mean-ablate together, such as `decoder.6.cross_attention.0`.
        layers: The layers to patch, such as `embedding` or `decoder.2`. By default, all.
        edits: The maximum number of edited sentences.
        dimensions: The sizes of the subspaces to train. 0 trains none.
        seed: The seed of the choice of edits, and of the random controls.
        tokenize: Whether to tokenize the text. By default, only if it looks raw and the model
            was trained on tokenized text.
        any_text: Skip the language checks of the input and of the model's output.
        max_tokens: The maximum number of tokens in a batch.
        system: The name of the system in the results. By default, the model's.
        out: A directory to write the results to.
        overwrite: Replace earlier results in `out`.

    Returns:
        The edits, the outcome of each patch, the effect of each site, and the fitted directions.
    """
    target_lexicon = list_lexicon_paths(target_lexicon, "target_lexicon") if target_lexicon else ()
    options, adapter = PatchOptions.from_arguments(locals()), get_adapter(model)
    plan = _create_plan(adapter.seq2seq, options)
    case_set = load_cases(
        adapter, options, text=text, lexicon=lexicon, source_pairs=source_pairs, feature=feature
    )
    inputs = [*adapter.files, *case_set.inputs, *options.target_lexicon]
    with (
        create_optional_directory(out, OUTCOMES_FILE, overwrite, inputs) as directory,
        torch.no_grad(),
    ):
        patches = _run_patching(adapter, case_set, feature.lower(), plan, options)
        if directory:
            patches.write(directory)
    return patches


def _create_plan(seq2seq: Seq2Seq, options: PatchOptions) -> _Plan:
    """Validate the options that name parts of the model."""
    if not options.sites or ("none" in options.sites and len(options.sites) > 1):
        expected = "expected any of residual, heads and mlp, or none alone"
        raise InputError(f"--sites is {','.join(options.sites)!r}; {expected}")
    site_types = [name for name in ("heads", "mlp") if name in options.sites]
    sites = [site for site_type in site_types for site in list_sites(seq2seq, site_type)]
    all_layers = [*seq2seq.hook_points, *seq2seq.target_hook_points]
    all_layers = list(dict.fromkeys([*all_layers, *(site.sublayer.layer for site in sites)]))
    for name in options.layers:
        if name not in all_layers:
            expected = f"expected one of: {', '.join(all_layers)}"
            raise InputError(f"the layer {name} has no hook point; {expected}")
    layers = options.layers or all_layers
    sites = [site for site in sites if site.sublayer.layer in layers]
    if site_types and not sites:
        raise InputError(f"--layers {','.join(layers)} has no site of --sites {site_types[0]}")
    residual_layers = layers if "residual" in options.sites else ()
    return _Plan(
        [name for name in seq2seq.hook_points if name in residual_layers],
        [name for name in seq2seq.target_hook_points if name in residual_layers],
        sites,
        find_attention_heads(seq2seq, options.ablate) if options.ablate else [],
    )


def _run_patching(
    model: ModelAdapter, case_set: CaseSet, feature: str, plan: _Plan, options: PatchOptions
) -> Patches:
    seq2seq, cases, target_lexicon = model.seq2seq, case_set.cases, None
    max_tokens, seed = options.max_tokens, options.seed
    if options.target_lexicon:
        target_lexicon = Lexicon(options.target_lexicon, any_text=options.any_text)
    if not options.any_text:
        validate_output_language(model, [case.original for case in cases], max_tokens)
    edits, items = translate_cases(model, cases, feature, target_lexicon, max_tokens)
    dimensions = [count for count in options.dimensions if count and plan.source_layers]
    top_layer = plan.source_layers[-1] if plan.source_layers else ""
    directions = Directions.fit(seq2seq, items, top_layer, dimensions, seed)

    groups, outcomes = group_items(seq2seq, items, max_tokens), list[Outcome]()
    for group in track_progress(groups, "Patching", len(groups)):
        outcomes += _patch_residual_stream(model, group, plan, directions, options)
    outcomes.sort(key=lambda outcome: outcome.line)
    sites, ablations = [], []
    if items and plan.sites:
        sites = patch_sites(seq2seq, items, plan.sites, options.top_sites, max_tokens, seed)
    if items and plan.ablated_sites:
        ablations = ablate_attention_heads(seq2seq, items, plan.ablated_sites, max_tokens, seed)

    settings: dict[str, object] = {**case_set.settings, "feature": feature, "edits": len(cases)}
    settings["forms"] = target_lexicon.name if target_lexicon else None
    settings |= {"sites": ",".join(options.sites), "dimensions": ",".join(map(str, dimensions))}
    run = Run.from_model(
        model,
        options.system,
        settings | {"seed": seed},
        job_type="patch",
        feature=feature,
        counts=case_set.counts,
        test_set=case_set.test_set,
        dataset_digest=case_set.dataset_digest,
    )
    return Patches(run, edits, outcomes, directions.to_arrays(), sites, ablations)


def _patch_residual_stream(
    model: ModelAdapter,
    items: Sequence[ResponsiveCase],
    plan: _Plan,
    directions: Directions,
    options: PatchOptions,
) -> Iterator[Outcome]:
    seq2seq, source_layers = model.seq2seq, plan.source_layers
    if seq2seq.is_decoder_only and source_layers:  # A run replaces the layers below it too.
        names = list(seq2seq.hook_points)
        source_layers = names[: names.index(source_layers[-1]) + 1]
    batch = PatchBatch(seq2seq, items, source_layers, plan.target_layers, options.max_tokens)
    encoder = model.create_text_encoder(seq2seq.target, Lines([], "the translation"), [])
    meter = EffectMeter(batch, encoder, options.max_tokens)
    patcher = ResidualPatcher(batch, meter, options.seed)
    measurements = list(patcher.measure_unpatched())
    for layer in plan.source_layers:
        measurements += patcher.patch_source(layer)
    if seq2seq.has_initial_state and "residual" in options.sites:
        measurements += patcher.patch_initial_state()
    for layer in plan.target_layers:
        measurements += patcher.patch_target(layer)
    for method, size, delta in directions.project_differences(batch):
        condition = {"method": method, "layer": directions.layer, "position": "all"}
        measurements += patcher.patch_differences(
            directions.layer, delta, condition | {"dimensions": size}
        )
    meter.resolve_flips()
    for index, fields, is_random, effect in measurements:
        line = items[index].case.edit.line_number
        yield Outcome(line=line, **fields, random=int(is_random), **vars(effect))
