"""Say whose an error is and what to do, from its code or its text.

The text may also be from a real card's log: uncanny explain - < train.log
"""

# The Chinese text needs its own punctuation.
# ruff: noqa: RUF001

import argparse
import itertools
import sys

from uncanny import explaining
from uncanny.causes import CAUSES, Words
from uncanny.errors import UncannyError

MOST_CAUSES = 3
MOST_BYTES = 64 << 20

INTRODUCTION = Words(
    """# Troubleshooting

When a Python program dies of one of these errors, Uncanny's last lines say whose it is and what
to do. `uncanny explain` does the same for a code or a message, also from a real card's log:

```sh
uncanny explain 507035
uncanny explain - < train.log
```

If nothing runs at all, start with `uncanny doctor`.
This page is written by `uncanny explain --markdown`.

| You see | Whose it is | What it means | What to do |""",
    """# 故障排查

Python 程序因下列错误退出时，Uncanny 会在最后几行说明原因在谁、该如何处理。
`uncanny explain` 可以解释错误码或错误消息，真实板卡的日志也可以：

```sh
uncanny explain --language zh 507035
uncanny explain --language zh - < train.log
```

如果什么都运行不了，请先运行 `uncanny doctor`。
本页由 `uncanny explain --language zh --markdown` 生成。

| 现象 | 原因在于 | 含义 | 处理 |""",
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="CODE|TEXT", help="such as 507035 or EZ1001; - reads a log")
    add("--language", choices=Words._fields, default="en")
    add("--markdown", action="store_true", help="write the whole table as a page")


def page(language: str) -> str:
    lines = [getattr(INTRODUCTION, language), "|---|---|---|---|"]
    for cause in CAUSES:
        sign = f"`{cause.sign}`" if cause.pattern else cause.sign
        words = (getattr(each, language) for each in (cause.owner.value, cause.meaning, cause.mend))
        lines.append(f"| {', '.join((sign, *cause.codes))} | {' | '.join(words)} |")
    return "\n".join(lines)


def _read_log() -> str:
    log = sys.stdin.buffer.read(MOST_BYTES + 1)
    if len(log) > MOST_BYTES:
        raise UncannyError(f"a log may have {MOST_BYTES >> 20} MiB: give the lines near the error")
    return log.decode(errors="replace")


def main(arguments: argparse.Namespace) -> int:
    if arguments.markdown:
        print(page(arguments.language))
        return 0
    if not arguments.words:
        raise UncannyError("give a code such as 507035, a message, or - to read a log", status=2)
    text = _read_log() if arguments.words == ["-"] else " ".join(arguments.words)
    found = list(itertools.islice(explaining.matches(text), MOST_CAUSES))
    if not found:
        raise UncannyError("no known code or message is in this text. --markdown lists them")
    for index, match in enumerate(found):
        heading = ", ".join((match.cause.sign, *match.cause.codes))
        print(
            "\n" * (index > 0) + heading, explaining.describe(match, arguments.language), sep="\n"
        )
    return 0
