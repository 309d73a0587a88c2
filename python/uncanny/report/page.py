"""The report as one HTML file, with no script and nothing to fetch.

It is built as a tree, so that no text can turn into markup.
"""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, tostring

from uncanny.report import wording
from uncanny.report.answer import Answer, Item, Memory, Report, sections

STYLE = """
:root { color-scheme: light dark; --line: #8886; --runs: #2e8b57; --fails: #d1453b;
  --unknown: #b8860b; --reserved: #8fb4dd; --tensors: #2b6cb0 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.3rem } h2 { font-size: 1.2rem; margin-top: 2.5rem } h3 { font-size: 1rem }
h1, td, p { overflow-wrap: anywhere }
.runs { color: var(--runs) } .fails { color: var(--fails) } .unknown { color: var(--unknown) }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th, td { border-top: 1px solid var(--line); padding: .3rem .6rem .3rem 0; text-align: left;
  vertical-align: top; white-space: pre-line }
.items th:first-child, .items th:last-child { width: 20% }
.code { font: 13px/1.7 ui-monospace, monospace }
svg { width: 100% } svg text { font-size: 12px; fill: currentColor }
.reserved { fill: var(--reserved) } .tensors { fill: var(--tensors) }
.axis { stroke: var(--line) } .limit { stroke: var(--fails); stroke-dasharray: 5 4 }
"""
WIDTH, HEIGHT = 900, 240
LEFT, TOP, BOTTOM = 85, 25, 215


def _add(parent: Element, tag: str, text: str = "", kind: str = "", **values: object) -> Element:
    attributes = {name.replace("_", "-"): str(value) for name, value in values.items()}
    element = SubElement(parent, tag, attributes | ({"class": kind} if kind else {}))
    element.text = wording.printable(text)
    return element


def _table(parent: Element, kind: str, headings: dict[str, str], rows: list[list[str]]) -> None:
    """`headings` gives each column's class."""
    table = _add(parent, "table", kind=kind)
    head = _add(table, "tr")
    for heading in headings:
        _add(head, "th", heading)
    for cells in rows:
        row = _add(table, "tr")
        for cell, column in zip(cells, headings.values()):
            _add(row, "td", cell, column)


def _items(parent: Element, heading: str, items: list[Item], kind: str = "") -> None:
    _add(parent, "h3", heading, kind)
    rows = [["\n".join(item.lines), item.message, item.waiver] for item in items]
    _table(parent, "items", {"Where": "code", "What": "", "Waiver": "code"}, rows)


def _timeline(parent: Element, memory: Memory) -> None:
    # A limit far above the peak would flatten the curves.
    shows_limit = memory.usable < 4 * memory.peak
    highest = max(memory.peak, memory.usable if shows_limit else 1)
    step = (WIDTH - LEFT) / len(memory.timeline)
    chart = _add(parent, "svg", viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img")
    _add(chart, "title", "Memory over the run")

    def height_of(count: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * count / highest, 1)

    for count in 0, highest // 2, highest:
        y = height_of(count)
        _add(chart, "line", kind="axis", x1=LEFT, x2=WIDTH, y1=y, y2=y)
        _add(chart, "text", wording.size(count), x=LEFT - 8, y=y + 4, text_anchor="end")
    for column, (kind, label) in enumerate([("reserved", "Reserved"), ("tensors", "In tensors")]):
        steps = "".join(f"V{height_of(level[column])}h{step:.3f}" for level in memory.timeline)
        _add(chart, "path", kind=kind, d=f"M{LEFT} {BOTTOM}{steps}V{BOTTOM}z")
        _add(chart, "rect", kind=kind, x=LEFT + 100 * column, y=3, width=12, height=12)
        _add(chart, "text", label, x=LEFT + 100 * column + 17, y=13)
    if shows_limit:
        y = height_of(memory.usable)
        _add(chart, "line", kind="limit", x1=LEFT, x2=WIDTH, y1=y, y2=y)
        _add(chart, "line", kind="limit", x1=LEFT + 200, x2=LEFT + 223, y1=9, y2=9)
        _add(chart, "text", f"Usable: {wording.size(memory.usable)}", x=LEFT + 228, y=13)
    _add(chart, "text", "Start", x=LEFT, y=HEIGHT - 6)
    end = f"After {memory.launches:,} operators and copies"
    _add(chart, "text", end, x=WIDTH, y=HEIGHT - 6, text_anchor="end")


def _memory(parent: Element, memory: Memory) -> None:
    _add(parent, "h3", wording.memory_line(memory))
    if memory.timeline:
        _timeline(parent, memory)
    if not memory.largest:
        return
    place = f", which was at {memory.peak_line}" if memory.peak_line else ""
    _add(parent, "p", f"The largest tensors at the peak{place}:")
    headings = {"Size": "", "Shape": "code", "First written by": "code", "Where": "code"}
    rows = [
        [wording.size(tensor.bytes), str(tensor.shape or ""), tensor.maker, tensor.line]
        for tensor in memory.largest
    ]
    _table(parent, "", headings, rows)


def _answer(parent: Element, answer: Answer) -> None:
    section = _add(parent, "section")
    _add(section, "h2", wording.headline(answer), answer.verdict.value)
    _add(section, "p", f"{answer.operators:,} operators ran.")
    for topic, items in sections(answer):
        _items(section, topic.heading, items)
    if answer.waived:
        _items(section, "Waived", answer.waived)
    for memory in answer.memory:
        _memory(section, memory)


def render(report: Report) -> str:
    page = Element("html", lang="en")
    head, body = _add(page, "head"), _add(page, "body")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width")
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    _add(head, "meta", http_equiv="Content-Security-Policy", content=policy)
    _add(head, "title", f"Report on {wording.title(report)}")
    _add(head, "style", STYLE)
    _add(_add(body, "h1", "Report on "), "code", wording.title(report))
    if report.dry:
        _add(body, "p", wording.DRY_RUN)
    for answer in report.answers:
        _answer(body, answer)
    _add(body, "p", wording.WORKSPACES)
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"
