"""sacreBLEU's paired bootstrap test, formatted as table cells."""

from sacrebleu.significance import PairedTest


def format_paired_scores(metric, references, systems):
    """Return each system's score, with the p-value of its difference from the first system."""
    named_systems = [(str(index), lines) for index, lines in enumerate(systems)]
    _, columns = PairedTest(named_systems, {"metric": metric}, [references], "bs", n_jobs=1)()
    (results,) = (column for name, column in columns.items() if name != "System")
    cells = [f"{result.score:.2f} (p = {result.p_value:.3f})" for result in results[1:]]
    return [f"{results[0].score:.2f}", *cells]
