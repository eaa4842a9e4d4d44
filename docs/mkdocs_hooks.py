"""Makes the site from the repository's own files, at their own paths, so that links work here as on GitHub."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"


def on_config(config: MkDocsConfig) -> None:
    """Take the menu from the README's table of pages. Pages that it lacks come last."""
    table = README.read_text("utf-8").partition("## Documentation")[2]
    sections = {}
    for topic, links in re.findall(r"^\| (.+?) \| (.*\]\(.*) \|$", table, re.MULTILINE):
        sections[topic] = _linked(links, ROOT)
    listed = {README}.union(*sections.values())
    sections["More"] = [page for page in _pages() if page not in listed]
    config.nav = [{"Overview": _name(README)}]
    config.nav += [{topic: list(map(_name, pages))} for topic, pages in sections.items() if pages]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Keep the theme's files, and add the pages with every file that they link to."""
    paths = {*_pages(), ROOT / "docs/site.css"}
    for page in _pages():
        paths.update(path for path in _linked(page.read_text("utf-8"), page.parent) if path.is_file())
    own = [File(_name(path), str(ROOT), config.site_dir, config.use_directory_urls) for path in sorted(paths)]
    return Files([*own, *(file for file in files if file.src_dir != config.docs_dir)])


def _pages() -> list[Path]:
    return [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def _linked(markdown: str, folder: Path) -> list[Path]:
    return [(folder / link).resolve() for link in re.findall(r"\]\(([^)#:]+)[)#]", markdown)]


def _name(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()
