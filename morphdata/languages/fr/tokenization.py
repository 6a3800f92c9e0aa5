"""French tokenization conventions."""

from morphdata.languages.conventions import NO_MATCH, Conventions

CONVENTIONS = Conventions(
    clitic_space=r"(?<=')(?:(?<=\b[cdjlmnst]')|(?<=qu')|(?<=aujourd')) (?=[^\W\d_])",
    elided_word=r"[cdjlmnst]|\w*qu",
    spurious_space=r"(?<=\baujourd') (?=hui\b)|(?<=\bprud') (?=hom\w)|(?<=\bpresqu') (?=îles?\b)",
    enclitic=r"(?<!\brendez)-(?:t-)?"
    r"(?:je|tu|ils?|elles?|on|nous|vous|ce|moi|toi|lui|leur|les?|la|en|y|[mt]'(?:en|y))",
    word_punctuation=NO_MATCH,
    marker=r"\b(?:[cdjlmnst]|\w*qu)'\w\w",
)
