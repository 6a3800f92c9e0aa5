"""The strong, mixed and weak declensions of German adjectives, which lexicons merge."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from morphdata.languages.tokens import Token
from morphdata.lexicon.feature_bundles import FeatureBundleSet, expand_bundles

# Masculine, feminine, neuter and plural, each as nominative, accusative, dative and genitive.
_ENDINGS = {
    "Strong": "er en em en  e e er er  es es em en  e e en er",
    "Mixed": "er en en en  e e en en  es es en en  en en en en",
    "Weak": "e en en en  e e en en  e e en en  en en en en",
}
_EIN_WORD = re.compile("(k?ein|[mds]ein|ihr|unse?r|eue?r)(e[mnrs]?)?")
_DER_WORD = re.compile(
    "d(er|ie|as|e[mns])|(dies|je[dn]|welch)e[mnrs]?|[aiz]u?m|beim|vom|zur|[ai]ns"
)
_INFLECTED_ADJECTIVE = re.compile("(.+)e[mnrs]?")


def get_declension(determiners: Sequence[Token]) -> str | None:
    if not determiners:
        return "Strong"
    if _EIN_WORD.fullmatch(determiners[-1].lower):
        return "Mixed"
    # Usage varies after other determiners, such as `alle` and `viele`.
    return "Weak" if _DER_WORD.fullmatch(determiners[-1].lower) else None


def decline_adjective(adjective: Token, determiners: Sequence[Token]) -> None:
    declension = get_declension(determiners)
    match = _INFLECTED_ADJECTIVE.fullmatch(adjective.lower)
    if not match or not declension:
        adjective.forms = {}
    elif adjective.lower in adjective.forms and len(adjective.forms) > 1:
        endings = _parse_declension(declension)
        adjective.forms = {match[1] + ending: bundles for ending, bundles in endings.items()}
        adjective.bundles = adjective.forms.get(adjective.lower, frozenset())


@cache
def _parse_declension(declension: str) -> dict[str, FeatureBundleSet]:
    """Return the feature bundles of each ending."""
    all_genders = ["Masc", "Fem", "Neut"]
    columns = [([gender], "Sing") for gender in all_genders] + [(all_genders, "Plur")]
    bundles: dict[str, FeatureBundleSet] = defaultdict(frozenset)
    for (genders, number), endings in zip(columns, _ENDINGS[declension].split("  "), strict=True):
        for case, ending in zip(["Nom", "Acc", "Dat", "Gen"], endings.split(), strict=True):
            bundles[ending] |= expand_bundles(
                {"case": [case], "gender": genders, "number": [number]}
            )
    return dict(bundles)
