"""The code in the manual's guides."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GUIDES = ROOT / "docs" / "guides"


def blocks_of(page):
    """Each block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def commands_of(guide):
    return "".join(text for language, text in blocks_of(GUIDES / f"{guide}.md") if language == "sh")
