"""Restrict a feature to the classes that the languages share, so that their scores compare."""

from collections.abc import Mapping
from typing import NamedTuple

from morphdata.annotation.labels import MissingFeatureError
from probing.classes import ClassSelection
from probing.samples import FeatureSamples, LabelledDump, collect_samples
from probing.settings import Settings


class SharedFeature(NamedTuple):
    samples: dict[str, FeatureSamples]  # By language. All have the same `classes`.
    label_classes: set[str]  # Of any language, before merging and selection.
    notes: list[str]


def collect_shared_samples(
    dumps: Mapping[str, LabelledDump], feature: str, settings: Settings
) -> SharedFeature:
    """Leave out each language that lacks `feature`, then each class that a language lacks."""

    def collect(language: str, selection: ClassSelection) -> FeatureSamples:
        dump = dumps[language]
        word_classes = settings.word_classes
        return collect_samples(dump, dump, feature, settings.split_by, word_classes, selection)

    samples, notes = dict[str, FeatureSamples](), []
    for language in dumps:
        try:
            samples[language] = collect(language, settings.class_selection)
        except MissingFeatureError as error:
            notes.append(f"{language} is left out of {feature}. {error}")
    label_classes = {name for item in samples.values() for name in item.label_classes}
    for language in [key for key, item in samples.items() if len(item.classes) < 2]:
        del samples[language]
        notes.append(f"{language} is left out of {feature}: it has under two of its classes.")
    if len(samples) < 2:
        raise MissingFeatureError(" ".join([f"under two languages have {feature}.", *notes]))
    classes = sorted(set.intersection(*(set(item.classes) for item in samples.values())))
    if len(classes) < 2:
        listing = "; ".join(f"{key}: {', '.join(item.classes)}" for key, item in samples.items())
        message = f"the languages share under two classes of {feature} ({listing})"
        raise MissingFeatureError(f"{message}; join equivalent ones with --merge-classes OLD=NEW")
    for language, item in samples.items():
        if excluded := sorted({*item.classes, *item.small_classes} - set(classes)):
            samples[language] = collect(language, ClassSelection(classes, settings.merge_classes))
            word_count = samples[language].train.status_counts.get("class left out", 0)
            notes.append(
                f"Left out of {feature} in {language}, as absent or rare in some language: "
                f"{', '.join(excluded)} ({word_count:,} words)."
            )
    return SharedFeature(samples, label_classes, notes)
