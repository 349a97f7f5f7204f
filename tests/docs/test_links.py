"""Every relative link in the README and the manual leads to a file, and every #anchor to a heading."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def outside_code_blocks(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them: in lower case, without punctuation, and numbered where a heading repeats."""
    headings = re.findall(r"^#+ (.*)", outside_code_blocks(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{anchor}-{n}" if n else anchor for anchor, count in counts.items() for n in range(count)}


def broken_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.is_file() and anchor in anchors(target) if anchor else target.exists()

    prose = re.sub(r"`[^`]*`", "", outside_code_blocks(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link and not resolves(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_the_readme_links_to_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "other.md").write_text("# `S·A`, twice\n## Again\n## Again\n```\n# comment\n```\n", encoding="utf-8")
    good = ["other.md", "other.md#sa-twice", "other.md#again-1", "#here", "https://example.com/#anything"]
    bad = ["missing.md", "missing.md#here", "other.md#here", "other.md#again-2", "other.md#comment", "#again"]
    links = " ".join(f"[`some`\ntext]({link})" for link in good + bad)
    (tmp_path / "page.md").write_text(f"# Here\n{links} `table[i](code)`\n")
    assert broken_links(tmp_path / "page.md") == bad
