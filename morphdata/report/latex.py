"""A table as LaTeX that fits a page: long cells wrap, and a large table is split."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from textwrap import wrap

_ESCAPES = str.maketrans(
    {
        **{special: f"\\{special}" for special in "#$%&_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "–": r"\textendash{}",
        # After a row's end these would be read as arguments of `\\`, and `--` is a dash.
        **{character: f"{{{character}}}" for character in "[]*-`"},
    }
)
_PACKAGES = r"\usepackage{booktabs}\usepackage{adjustbox}"
_PREAMBLES = {
    "pdflatex": rf"\usepackage[T1]{{fontenc}}{_PACKAGES}",
    "xelatex": rf"\usepackage{{fontspec}}\setmainfont{{DejaVu Serif}}{_PACKAGES}",
}
# In characters and lines. A table that is still too large is scaled down.
_PAGE_WIDTH, _PAGE_LINES, _CELL_WIDTH, _HEADER_WIDTH, _COLUMN_PADDING = 90, 45, 34, 12, 2
type Row = list[list[str]]  # Each cell's lines.


def escape_latex(text: str) -> str:
    return text.translate(_ESCAPES)


def format_latex_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], is_text: Sequence[bool], signature: str
) -> str:
    """Return the source, after comments that name its engine, its preamble and `signature`."""
    body = [[_wrap_cell(cell, _CELL_WIDTH) for cell in row] for row in rows]
    titles, widths = [], []
    for column, title in enumerate(header):
        body_width = max(len(line) for row in body for line in row[column])
        titles.append(_wrap_cell(title, max(body_width, _HEADER_WIDTH)))
        widths.append(max(body_width, *map(len, titles[-1])) + _COLUMN_PADDING)
    source = "\n\\par\\medskip\n".join(
        _format_tabular(titles, page, columns, is_text)
        for columns in _split_columns(widths, is_text)
        for page in _split_pages(body)
    )
    # pdfLaTeX supports little beyond Latin-1.
    engine = "pdflatex" if re.fullmatch("[\0-\x7fÀ-ÖØ-öø-ÿ]*", source) else "xelatex"
    comments = [
        f"Engine: {engine}",
        f"Preamble: {_PREAMBLES[engine]}",
        _replace_controls(signature),
    ]
    return "".join(f"% {comment}\n" for comment in comments) + source + "\n"


def _replace_controls(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]", " ", text)


def _wrap_cell(text: str, width: int) -> list[str]:
    return wrap(_replace_controls(text), width, break_on_hyphens=False) or [""]


def _split_columns(widths: Sequence[int], is_text: Sequence[bool]) -> Iterator[list[int]]:
    """Every group repeats the leading text columns, which identify the rows."""
    key_columns = list(takewhile(is_text.__getitem__, range(min(3, len(widths) - 1))))
    group = list(key_columns)
    for column in range(len(key_columns), len(widths)):
        if group != key_columns and sum(widths[index] for index in [*group, column]) > _PAGE_WIDTH:
            yield group
            group = list(key_columns)
        group.append(column)
    yield group


def _split_pages(rows: list[Row]) -> Iterator[list[Row]]:
    page, line_count = list[Row](), 0
    for row in rows:
        height = max(map(len, row))
        if page and line_count + height > _PAGE_LINES:
            yield page
            page, line_count = [], 0
        page.append(row)
        line_count += height
    yield page


def _format_tabular(
    titles: Row, rows: list[Row], columns: list[int], is_text: Sequence[bool]
) -> str:
    alignments = {column: "l" if is_text[column] else "r" for column in columns}

    def format_row(row: Row, anchor: str) -> str:
        return (
            " & ".join(_format_cell(row[column], alignments[column], anchor) for column in columns)
            + r" \\"
        )

    return "\n".join(
        [
            r"\noindent\begin{adjustbox}{max width=\linewidth,max totalheight=.9\textheight}",
            r"\footnotesize\setlength{\tabcolsep}{4pt}%",
            rf"\begin{{tabular}}{{{''.join(alignments.values())}}}",
            r"\toprule",
            format_row(titles, "b"),
            r"\midrule",
            *(format_row(row, "t") for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
        ]
    )


def _format_cell(lines: list[str], alignment: str, anchor: str) -> str:
    stacked = r"\\".join(map(escape_latex, lines))
    if len(lines) == 1:
        return stacked
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{stacked}\end{{tabular}}"
