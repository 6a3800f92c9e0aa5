"""The manual's code blocks run or are marked, and its links and generated reference are current.

A `sh` or `python` block is run unless the line above it is a comment that `MARKER_PATTERN` matches.
"""

import re
from contextlib import chdir
from operator import attrgetter

import pytest

import morphoscope
from tests.helpers.commands import ROOT
from tests.helpers.manual import (
    COMMANDS,
    DEMO_COMMANDS,
    REFERENCE_GENERATOR,
    CodeBlock,
    create_miniature_clone,
    find_command,
    parse_blocks,
    run_block,
    split_command_lines,
    split_words,
)

PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
MARKER_PATTERN = re.compile(r"not run: (too long|needs .+)|run by (?P<test>tests/\S+\.py)")
CODE_LANGUAGES, DATA_LANGUAGES = {"sh", "python"}, {"text", "json", "toml", "csv"}
API_PAGE = "docs/reference/python.md"


def select_runnable_blocks(markdown):
    blocks = parse_blocks(markdown)
    return [block for block in blocks if block.language in CODE_LANGUAGES and not block.marker]


def parse_commands(script):
    """Return the names of the `morph-*` commands in `script`. An invalid command line raises."""
    names = []
    for line in split_command_lines(script):
        if match := re.search(r"(?:^|\| )(morph-.*)", line):
            name, arguments = find_command(split_words(match[1]))
            COMMANDS[name].make_context(name, arguments)
            names.append(name)
    return names


def list_runnable_pages():
    for page, markdown in PAGES.items():
        if code := "".join(block.code for block in select_runnable_blocks(markdown)):
            models = sorted(set(re.findall(r"hf:([\w.-]+/[\w.-]+)", code)))
            yield pytest.param(page, marks=[pytest.mark.network(*models)] * bool(models))


def list_anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", re.sub(r"(?ms)^```.*?^```", "", PAGES[page]))
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.fixture(scope="session")
def miniature_clone(tmp_path_factory):
    directory = tmp_path_factory.mktemp("clone")
    create_miniature_clone(directory)
    return directory


@pytest.mark.slow
@pytest.mark.parametrize("page", list(list_runnable_pages()))
def test_unmarked_blocks_run(page, miniature_clone, tmp_path, monkeypatch):
    blocks = select_runnable_blocks(PAGES[page])
    code = "".join(block.code for block in blocks)
    for name, script in DEMO_COMMANDS.items():
        is_required = name == "data-bin" or ("runs/demo" in code and name in code)
        if is_required and not (miniature_clone / "runs/demo" / name).exists():
            with chdir(miniature_clone):
                run_block(CodeBlock("sh", script, None), {})
    (tmp_path / "runs").mkdir()
    for name in ("examples", "fairseq_plugins", "runs/demo"):
        (tmp_path / name).symlink_to(miniature_clone / name)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks:
        run_block(block, namespace)
        outputs = re.findall(r"--(?:target-)?out (runs/\S+)", block.code)
        assert [output for output in outputs if not (tmp_path / output).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_block_has_a_known_language_and_valid_syntax(page):
    blocks = parse_blocks(PAGES[page])
    assert len(re.findall(r"(?m)^[ >]*(?:```|~~~)", PAGES[page])) == 2 * len(blocks)
    for block in blocks:
        assert block.language in CODE_LANGUAGES | DATA_LANGUAGES, block.code
        if block.marker:
            assert (match := MARKER_PATTERN.fullmatch(block.marker)), block.marker
            assert not match["test"] or page in (ROOT / match["test"]).read_text("utf-8")
        if block.language == "python":
            compile(block.code, page, "exec")
        elif block.language == "sh":
            parse_commands(block.code)


@pytest.mark.parametrize(
    ("block", "error_type"),
    [
        ("```sh\nmorph-corpus tokenize missing.fr --out out.fr\n```", morphoscope.InputError),
        ("1. Item\n\n    ```sh\n    false | cat\n    ```", AssertionError),
        ("```python\nundefined_name\n```", NameError),
    ],
)
def test_a_failing_block_is_detected_unless_it_is_marked(block, error_type, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (parsed_block,) = select_runnable_blocks(block)
    with pytest.raises(error_type):
        run_block(parsed_block, {})
    marked = re.sub(r"(?m)^( *```\w)", r"<!-- not run: too long -->\n\1", block)
    assert select_runnable_blocks(marked) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert name in parse_commands(COMMANDS[name].help)


def test_a_guide_shows_every_command():
    guides = (markdown for page, markdown in PAGES.items() if "/reference/" not in page)
    blocks = (block for markdown in guides for block in parse_blocks(markdown))
    scripts = (block.code for block in blocks if block.language == "sh")
    assert {name for script in scripts for name in parse_commands(script)} == set(COMMANDS)


def test_the_generated_reference_is_current():
    for page, content in REFERENCE_GENERATOR["format_pages"]().items():
        assert PAGES[page] == content, "run `make docs`"


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_and_anchors_exist(page):
    """The site's build also checks its links, but README.md and CHANGELOG.md are not in it."""
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = ((ROOT / page).parent / link if link else ROOT / page).resolve()
        assert path.exists(), link
        target = str(path.relative_to(ROOT.resolve()))
        if anchor and target == API_PAGE:
            attrgetter(anchor.removeprefix("morphoscope."))(morphoscope)
        elif anchor:
            assert anchor in list_anchors(target), f"{link}#{anchor}"
