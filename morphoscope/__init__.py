"""Study and improve how machine translation handles morphology.

    model = morphoscope.load("checkpoint_best.pt", data="data-bin")
    results = morphoscope.probe(model.dump("test.fr"), lexicon="lefff-3.4.mlex")

Each name is imported on first access (PEP 562), so importing the package loads no library.
"""

from importlib import import_module

TYPE_CHECKING = False  # Importing `typing` would take longer than the rest of this module.
if TYPE_CHECKING:
    from ddag_morph.ngram.translator import Translator as Translator
    from morphdata.dump import Dump as Dump
    from morphdata.errors import InputError as InputError
    from morphoscope.contrast.pair_generation import make_pairs as make_pairs
    from morphoscope.contrast.patching.job import patch as patch
    from morphoscope.contrast.patching.results import Patches as Patches
    from morphoscope.contrast.report.page import write_report as write_report
    from morphoscope.contrast.scoring.job import score as score
    from morphoscope.contrast.scoring.results import Scores as Scores
    from morphoscope.contrast.types import Pair as Pair
    from morphoscope.correction.inflector import Inflector as Inflector
    from morphoscope.evaluation.job import evaluate as evaluate
    from morphoscope.evaluation.results import Evaluation as Evaluation
    from morphoscope.loading import load as load
    from morphoscope.model import Model as Model
    from morphoscope.steering.job import steer as steer
    from morphoscope.translation.direction import Direction as Direction
    from probing import Results as Results
    from probing import probe as probe
    from probing import probe_arrays as probe_arrays
    from probing.transfer import Transfer as Transfer
    from probing.transfer import probe_transfer as probe_transfer

_MODULE_NAMES = {
    "Direction": "morphoscope.translation.direction",
    "Dump": "morphdata.dump",
    "Evaluation": "morphoscope.evaluation.results",
    "Inflector": "morphoscope.correction.inflector",
    "InputError": "morphdata.errors",
    "Model": "morphoscope.model",
    "Pair": "morphoscope.contrast.types",
    "Patches": "morphoscope.contrast.patching.results",
    "Results": "probing",
    "Scores": "morphoscope.contrast.scoring.results",
    "Transfer": "probing.transfer",
    "Translator": "ddag_morph.ngram.translator",
    "evaluate": "morphoscope.evaluation.job",
    "load": "morphoscope.loading",
    "make_pairs": "morphoscope.contrast.pair_generation",
    "patch": "morphoscope.contrast.patching.job",
    "probe": "probing",
    "probe_arrays": "probing",
    "probe_transfer": "probing.transfer",
    "score": "morphoscope.contrast.scoring.job",
    "steer": "morphoscope.steering.job",
    "write_report": "morphoscope.contrast.report.page",
}
__all__ = list(_MODULE_NAMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_NAMES[name]), name)


def __dir__() -> list[str]:
    return __all__
