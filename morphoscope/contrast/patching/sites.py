"""The attention heads and MLPs of a model, and their names."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from morphdata.errors import InputError
from morphoscope.models.seq2seq import Seq2Seq
from morphoscope.models.sublayers import CROSS_ATTENTION, MLP, SELF_ATTENTION

_COMPONENTS = {"heads": (SELF_ATTENTION, CROSS_ATTENTION), "mlp": (MLP,)}
_DESCRIPTIONS = {"heads": "attention heads", "mlp": "MLPs"}


class Sublayer(NamedTuple):
    """A hook point whose states are `slice_count` slices of equal size, one for each site."""

    hook_name: str  # Such as `decoder.2.cross_attention`.
    is_target: bool
    slice_count: int

    @property
    def layer(self) -> str:
        return self.hook_name.rpartition(".")[0]

    @property
    def component(self) -> str:
        return self.hook_name.rpartition(".")[2]


class Site(NamedTuple):
    sublayer: Sublayer
    slice_index: int

    @property
    def attention_head(self) -> int | None:
        return None if self.sublayer.component == MLP else self.slice_index

    @property
    def name(self) -> str:
        """Such as `encoder.3.self_attention.0`. A decoder-only model's source side is `prompt`."""
        name = self.sublayer.hook_name
        name = name if self.sublayer.is_target else name.replace("decoder", "prompt")
        return name if self.attention_head is None else f"{name}.{self.attention_head}"


def list_sites(seq2seq: Seq2Seq, site_type: str) -> list[Site]:
    """Return all sites of the type `heads` or `mlp`, and raise if any cannot be located."""
    sites, components = list[Site](), _COMPONENTS[site_type]
    description, hint = _DESCRIPTIONS[site_type], "--sites residual works with any model"
    for is_target in (False, True):
        hook_points, unlocated = seq2seq.get_sublayers(is_target)
        if paths := [unlocated[component] for component in components if component in unlocated]:
            raise InputError(f"cannot locate the {description} in the module {paths[0]}; {hint}")
        for name, hook_point in hook_points.items():
            sublayer = Sublayer(name, is_target, hook_point.attention_head_count or 1)
            if sublayer.component in components:
                sites += [Site(sublayer, index) for index in range(sublayer.slice_count)]
    if not sites:
        architecture = type(seq2seq.target.module).__name__
        raise InputError(f"found no {description} in this model ({architecture}); {hint}")
    return sites


def find_attention_heads(seq2seq: Seq2Seq, names: Sequence[str]) -> list[Site]:
    """Return the attention heads that `--ablate` names."""
    sites = {site.name: site for site in list_sites(seq2seq, "heads")}
    for name in names:
        if name not in sites:
            first, *_, last = *sites, *list(sites)[-1:]
            expected = f"expected a site from sites.csv, from {first} to {last}"
            raise InputError(f"--ablate has {name!r}, which is no attention head; {expected}")
    return [sites[name] for name in dict.fromkeys(names)]


def list_hook_names(sites: Collection[Site], is_target: bool) -> list[str]:
    sublayers = dict.fromkeys(site.sublayer for site in sites)
    return [sublayer.hook_name for sublayer in sublayers if sublayer.is_target == is_target]
