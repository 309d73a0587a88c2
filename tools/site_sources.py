"""A hook for MkDocs: a link to a file outside docs/ leads to a page that shows the file."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
UPWARD_LINK = re.compile(r"(?<=\]\()\.\./[^)#\s]+")
LANGUAGES = {".asc": "cpp", ".h": "cpp", ".cfg": "text", ".md": "markdown"}


def _outside_target(page: str, link: str) -> Path | None:
    """A target that does not exist is left for MkDocs to report."""
    target = ((DOCS / page).parent / link).resolve()
    return target if DOCS not in target.parents and target.exists() else None


def _page_of(source: Path) -> str:
    return f"sources/{source.relative_to(ROOT)}.md"


def _show(source: Path) -> str:
    files = sorted(source.rglob("*")) if source.is_dir() else [source]
    parts = [f"---\nsearch:\n  exclude: true\n---\n# `{source.relative_to(ROOT)}`"]
    for path in files:
        if path.is_file() and "__pycache__" not in path.parts:
            if path != source:
                parts.append(f"## `{path.relative_to(source)}`")
            language = LANGUAGES.get(path.suffix, path.suffix[1:])
            parts.append(f"`````{language}\n{path.read_text()}`````")
    return "\n\n".join(parts)


def on_files(files: Any, config: Any) -> Any:
    sources = {
        target
        for page in files.documentation_pages()
        for link in UPWARD_LINK.findall(page.content_string)
        if (target := _outside_target(page.src_uri, link))
    }
    for source in sources:
        page = File.generated(
            config, _page_of(source), content=_show(source), inclusion=InclusionLevel.NOT_IN_NAV
        )
        files.append(page)
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    name = page.file.src_uri

    def redirect(link: re.Match[str]) -> str:
        target = _outside_target(name, link[0])
        return os.path.relpath(_page_of(target), Path(name).parent) if target else link[0]

    return markdown if page.file.generated_by else UPWARD_LINK.sub(redirect, markdown)
