"""Helpers that put text, tables and charts on the page.

Streamlit reads Markdown nearly everywhere, so all text is escaped here. Widgets are the exception: pass their
labels through `escape.markdown`, and their options through `escape.terminal`, since options are shown as they
are.
"""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence

import pandas as pd
import streamlit as st
from pandas.io.formats.style_render import CSSStyles

from reports.escape import markdown, markdown_with_code, terminal
from reports.wording.common import Table

_LONG_WORD = re.compile(r"\S{45}")
_ZOOM = 1.15  # the charts are drawn for the report's smaller type
_LEAST_ZOOM = 0.9
_WIDTHS = {"small": 330, "medium": 470, "large": 800}  # style.css shows the widest that fits


class Marked(str):
    """A string of Markdown that is already escaped, and must not be escaped again."""


def safe(text: str) -> Marked:
    return text if isinstance(text, Marked) else Marked(markdown(text))


def with_code(text: str) -> Marked:
    """Escape text for Markdown, but keep spans between backticks as code."""
    return Marked(markdown_with_code(text))


def joined(*texts: str, by: str = " ") -> Marked:
    return Marked(by.join(safe(text) for text in texts if text))


def stacked(*texts: str) -> Marked:
    """Escape the non-empty texts, and join them with Markdown line breaks."""
    return joined(*texts, by="  \n")


def bold(text: str) -> Marked:
    return Marked(f"**{safe(text)}**" if text.strip() else "")


def styled(style: str, text: str) -> Marked:
    """Escape text and wrap it in one of Streamlit's styles, such as `green` or `red-badge`."""
    return Marked(f":{style}[{safe(text)}]" if text.strip() else "")


def small(text: str) -> Marked:
    return styled("small", styled("gray", text))


def title(text: str) -> None:
    st.title(safe(text), anchor=False)


def header(text: str, aside: str = "") -> None:
    st.header(joined(text, small(aside)), anchor=False)


def subheader(text: str) -> None:
    st.subheader(safe(text), anchor=False)


def lines(*texts: str) -> None:
    """Show each non-empty text on its own line."""
    if body := stacked(*texts):
        st.markdown(body, anchors=False)


def notes(*texts: str) -> None:
    """Show each non-empty text as a small grey line. `st.caption` is not used, as its grey is too faint."""
    lines(*map(small, texts))


def bullets(texts: Iterable[str]) -> None:
    if body := "\n".join("- " + safe(text).replace("\n", "\n  ") for text in texts if text):
        st.markdown(body)


def warning(label: str, *texts: str) -> None:
    st.warning(stacked(bold(label), *texts))


def error(label: str, *texts: str) -> None:
    st.error(stacked(bold(label), *texts))


def info(*texts: str) -> None:
    st.info(stacked(*texts))


def code(text: str, language: str | None) -> None:
    st.code("\n".join(map(terminal, text.rstrip().split("\n"))), language=language, wrap_lines=True)


def table(content: Table, *, head: bool = True) -> None:
    if not content.rows:
        return
    # A data frame needs distinct column names, so each is padded differently.
    columns = [safe(name) + " " * (index + 1) for index, name in enumerate(content.head)]
    frame = pd.DataFrame([list(map(str, map(safe, row))) for row in content.rows], columns=columns)
    rules: CSSStyles = [{"selector": "td div", "props": "max-width: none"}]
    for index, cells in enumerate(zip(*content.rows, strict=True)):
        selector = f"tr > :nth-child({index + 1})"
        if index in content.figures:
            rules.append({"selector": selector, "props": "text-align: var(--as-left, right) !important"})
            if all(cell.count(" ") <= 1 for cell in cells):  # such as "adds $0.07"
                rules.append({"selector": f"td:nth-child({index + 1}) p", "props": "white-space: nowrap"})
        if index:  # for where style.css turns the table into a list
            rules += [
                {
                    "selector": f"tr:nth-child({row}) > td:nth-child({index + 1})",
                    "props": "display: var(--as-none, table-cell) !important",
                }
                for row, cell in enumerate(cells, 1)
                if not cell
            ]
            label = "".join(f"\\{ord(character):x} " for character in terminal(content.head[index]))
            rules.append({"selector": selector, "props": f"--label: '{label}'"})
        # An unbroken long word would push the other columns out of view.
        if any(_LONG_WORD.search(cell) for cell in cells):
            rules.append(
                {"selector": f"{selector} p", "props": "overflow-wrap: anywhere; min-width: min(14rem, 40vw)"}
            )
    styles = frame.style.set_table_styles(rules)
    st.table(styles, border="horizontal", hide_index=True, hide_header=not head)


def figure(chart: str | None, caption: str = "") -> None:
    """Show an SVG chart from `svg.picture` with its caption, or nothing if `chart` is `None`."""
    _images({"small": chart}, caption)


def wide_figure(chart: str | None, caption: str = "") -> None:
    """Show an SVG chart that scrolls sideways on a narrow screen, or nothing if `chart` is `None`."""
    _images({"small": chart}, caption, scrolls=True)


def fitted(draw: Callable[[int], str | None], caption: str = "", *, may_be_wide: bool = False) -> bool:
    """Show a chart drawn at several widths, so that CSS can pick one whose text need not shrink.

    `draw` takes a width in pixels, and returns SVG or `None`. `may_be_wide` adds the largest width. Return
    whether there was a chart to show.
    """
    sizes = list(_WIDTHS)[: None if may_be_wide else -1]
    return _images({size: draw(_WIDTHS[size]) for size in sizes}, caption)


def _images(charts: dict[str, str | None], caption: str, *, scrolls: bool = False) -> bool:
    images = []
    for size, chart in charts.items():
        if chart and (found := re.match(r'<svg [^>]*?width="([\d.]+)"[^>]*aria-label="([^"]*)"', chart)):
            width, source = round(float(found[1]) * _ZOOM), b64encode(chart.encode()).decode()
            described = f'class="{size}" width="{width}" alt="{found[2]}"'
            described += f' style="min-width: {round(float(found[1]) * _LEAST_ZOOM)}px"' if scrolls else ""
            images.append(f'<img {described} src="data:image/svg+xml;base64,{source}">')
    if images:
        lines(bold(caption))
        st.html(f'<div class="chart">{"".join(images)}</div>')
    return bool(images)


def pick(label: str, options: Sequence[str], key: str, first: int = 0) -> int:
    """Show a select box and return the chosen index, which is kept under `key` while other pages are shown.

    `first` is the index that is selected at the start.
    """
    return st.selectbox(
        label,
        range(len(options)),
        first,
        format_func=lambda index: terminal(options[index]),
        key=key,
        persist_state="session",
    )
