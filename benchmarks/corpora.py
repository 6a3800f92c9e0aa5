"""The public corpora behind docs/results.md, read from one directory (see its section "Data")."""

from pathlib import Path

from morphdata.files.text import read_lines, write_lines

LEXICONS = {
    "de": "lexicon-de/deu.tsv.gz",
    "es": "lexicon-es/es.tsv.gz",
    "fr": "lexicon-fr/lefff-3.4.mlex.gz",
}
_TREEBANKS = {"de": "German", "en": "English", "es": "Spanish", "fr": "French"}
_VALIDATION_SITTINGS = ("ep-00-02-02", "ep-00-02-03")
_TEXT_COMMENT = "# text = "


class Corpora:
    """Each `read_*` method returns a list of (English, translation) pairs."""

    def __init__(self, root: Path, language: str):
        self.root, self.language, self.lexicon = root, language, root / LEXICONS[language]

    def read_pairs(self, prefix):
        texts = (read_lines(self.root / f"{prefix}.{code}.gz") for code in ("en", self.language))
        return list(zip(*texts, strict=True))

    def read_tatoeba(self, split):
        return self.read_pairs(f"tatoeba-en{self.language}/{split}")

    def read_europarl(self, split):
        """The `valid` split is two sittings of the `train` split."""
        if split != "valid":
            return self.read_pairs(f"europarl5/{split}")
        sittings = read_lines(self.root / "europarl5/train.ids.gz")
        rows = zip(self.read_europarl("train"), sittings, strict=True)
        return [pair for pair, sitting in rows if sitting.startswith(_VALIDATION_SITTINGS)]

    def read_corpus(self, name):
        """Read a corpus that has a single split."""
        (path,) = self.root.glob(f"{name}/*.en.gz")
        return self.read_pairs(f"{name}/{path.name.removesuffix('.en.gz')}")

    def read_geneval(self, gender):
        return self.read_pairs(f"mt-geneval/{gender}.en-{self.language}")

    def get_treebank_path(self, language):
        return self.root / f"ud/{_TREEBANKS[language]}-PUD/{language}_pud-ud-test.conllu.gz"

    def read_pud(self):
        files = (read_lines(self.get_treebank_path(code)) for code in ("en", self.language))
        texts = [
            [line.removeprefix(_TEXT_COMMENT) for line in lines if line.startswith(_TEXT_COMMENT)]
            for lines in files
        ]
        return list(zip(*texts, strict=True))


def remove_overlap(pairs, *test_sets):
    """Drop the `pairs` whose English line is in a test set, ignoring case and punctuation."""

    def normalize_line(line):
        return "".join(filter(str.isalnum, line.lower()))

    test_lines = {normalize_line(english) for test_set in test_sets for english, _ in test_set}
    return [pair for pair in pairs if normalize_line(pair[0]) not in test_lines]


def unzip_pairs(pairs):
    return [source for source, _ in pairs], [target for _, target in pairs]


def write_pairs(pairs, stem: Path, language: str):
    """Write `stem`.en and `stem`.`language`, and return both paths."""
    paths = [stem.with_name(f"{stem.name}.{code}") for code in ("en", language)]
    stem.parent.mkdir(parents=True, exist_ok=True)
    for path, lines in zip(paths, unzip_pairs(pairs), strict=True):
        write_lines(path, lines)
    return paths
