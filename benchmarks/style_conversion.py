"""Measure `--address`, `--speaker` and `--addressee` against human references.

    python benchmarks/style_conversion.py DATA WORK [--half development] [--differences FILE]

DATA has `cocoa-mt`, `europarl5`, `tatoeba-en*` and `lexicon-*`. WORK keeps each language's lexicon
and tagger, which are built as `morph-ddag train --words all` builds them. The even lines of
CoCoA-MT, counted from 0, are for development, and the odd lines for reporting.
"""

import argparse
import json
import re
from collections import defaultdict
from itertools import permutations
from pathlib import Path

from ddag_morph.placeholders.scheme import FORMAT_VERSION, PlaceholderScheme
from morphdata.files.text import read_lines
from morphdata.lexicon.loading import load_lexicon
from morphdata.style import StyleConstraints, convert_style
from morphdata.tokenization.spans import SpanTokenizer

LEXICONS = {"de": "deu.tsv.gz", "fr": "lefff-3.4.mlex.gz", "es": "es.tsv.gz"}
TAGGER_LINE_COUNT = 12_000


def load_analyzer(data: Path, work: Path, code: str):
    scheme, path = PlaceholderScheme(code, ["verbs"], FORMAT_VERSION), work / f"{code}.json"
    if not path.exists():
        lines = list(read_lines(data / f"tatoeba-en{code}/train.{code}.gz"))
        lines = lines[:: len(lines) // TAGGER_LINE_COUNT]
        lines += list(read_lines(data / f"europarl5/train.{code}.gz"))[::3]
        lexicon = data / f"lexicon-{code}" / LEXICONS[code]
        scheme.read_lexicon(load_lexicon(lexicon), SpanTokenizer(code)(lines).words)
        path.write_text(json.dumps(scheme.to_json()))
    return scheme.load_json(json.loads(path.read_text())).get_style_analyzer([])


def read_cocoa(data: Path, code: str, name: str, offset: int) -> list[str]:
    lines = read_lines(data / f"cocoa-mt/train.en-{code}.{name}.gz")
    return [re.sub(r"\[/?F\]", "", line) for line in lines][offset::2]


def format_percentage(flags) -> str:
    flags = list(flags)
    return f"{100 * sum(flags) / len(flags):.1f}"


def measure_address(analyzer, data: Path, offset: int, differences: list):
    """Yield a row for each direction, and append the outputs that differ from the reference."""
    code = analyzer.code
    sources = read_cocoa(data, code, "en", offset)
    texts = {
        address: read_cocoa(data, code, f"{address}.annotated.{code}", offset)
        for address in ("formal", "informal")
    }
    for origin, address in permutations(texts):
        lines, references = texts[origin], texts[address]
        row = [code, address, format_percentage(map(str.__eq__, lines, references, strict=True))]
        for source_lines in (sources, None):
            style = StyleConstraints(address=address)
            results = convert_style(analyzer, lines, style, sources=source_lines)
            pairs = list(zip(results, references, strict=True))
            row.append(format_percentage(result.text == text for result, text in pairs))
            row.append(format_percentage(bool(result.skipped) for result in results))
            differences += [
                (code, address, "source" if source_lines else "none", result.text, text)
                for result, text in pairs
                if result.text != text
            ]
        yield row


def list_gender_pairs(data: Path, code: str, pronoun: str):
    """Yield translations of one source that differ only in feminine `-e`, or in `-o` and `-a`."""
    groups = defaultdict(set)
    for split in ("valid", "test"):
        paths = (data / f"tatoeba-en{code}/{split}.{side}.gz" for side in ("en", code))
        for source, line in zip(*map(read_lines, paths), strict=True):
            pronouns = set(re.findall(r"\b(?:i|me|you|we|us|he|she|they|it)\b", source.lower()))
            if pronouns and pronouns <= set(pronoun.split()):
                groups[source].add(line)
    for source, lines in groups.items():
        for masculine, feminine in permutations(sorted(lines), 2):
            left, right = (re.findall(r"\w+", line) for line in (masculine, feminine))
            changes = [pair for pair in zip(left, right, strict=False) if pair[0] != pair[1]]
            is_gender_pair = all(
                len(old) > 3 and new in (old + "e", old[:-1] + "a") for old, new in changes
            )
            if changes and len(left) == len(right) and is_gender_pair:
                yield source, masculine, feminine


def measure_gender(analyzer, data: Path):
    for option, pronoun in (("speaker", "i me"), ("addressee", "you")):
        pairs = list(list_gender_pairs(data, analyzer.code, pronoun))
        sources, masculine, feminine = zip(*pairs, strict=True)
        row = [analyzer.code, option, str(len(pairs))]
        for gender, lines, references in (
            ("feminine", masculine, feminine),
            ("masculine", feminine, masculine),
        ):
            style = StyleConstraints(**{option: gender})
            results = convert_style(analyzer, lines, style, sources=sources)
            outputs = (result.text for result in results)
            row.append(format_percentage(map(str.__eq__, outputs, references, strict=True)))
        yield row


def print_table(header, rows) -> None:
    for row in ([], header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |" if row else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--half", choices=["development", "reporting"], default="reporting")
    parser.add_argument("--differences", type=Path, help="A TSV file of the differing outputs.")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    offset, address_rows, gender_rows, differences = int(arguments.half == "reporting"), [], [], []
    for code in LEXICONS:
        analyzer = load_analyzer(arguments.data, arguments.work, code)
        address_rows += measure_address(analyzer, arguments.data, offset, differences)
        if analyzer.language.has_predicate_agreement:
            gender_rows += measure_gender(analyzer, arguments.data)
    header = ["Language", "To", "Input equals reference", "Output equals reference", "Listed"]
    print_table([*header, "Equal without source", "Listed without source"], address_rows)
    print_table(["Language", "Option", "Pairs", "To feminine", "To masculine"], gender_rows)
    if arguments.differences:
        arguments.differences.write_text("".join("\t".join(row) + "\n" for row in differences))


if __name__ == "__main__":
    main()
