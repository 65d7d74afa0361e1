"""Pieces of HTML. Any text that is not already `Html` is escaped.

Colours are inherited or translucent, so that they suit a light theme and a dark one.
"""

import base64
import html
from collections.abc import Iterable, Sequence

_RULE = "1px solid rgba(128,128,128,.35)"
_SIDES = {"<": "left", ">": "right;white-space:nowrap"}


class Html(str):
    __slots__ = ()


def tag(name: str, *children: object, **attributes: str) -> Html:
    inner = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    opening = name + "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
    return Html(f"<{opening}>" if name == "img" else f"<{opening}>{inner}</{name}>")


def card(title: str, subtitle: str, *children: object) -> Html:
    heading = tag("div", tag("b", title), " ", tag("span", subtitle, style="opacity:.75"), style="margin-bottom:4px")
    style = f"display:inline-block;max-width:100%;box-sizing:border-box;padding:8px 12px;border:{_RULE};"
    # The classes keep MathJax from reading dollar signs as formulas.
    classes = {"class": "tex2jax_ignore mathjax_ignore"}
    return tag("div", heading, *children, style=style + "border-radius:6px;line-height:1.5", **classes)


def note(text: str) -> Html:
    return tag("div", text, style="opacity:.75;font-size:.9em;max-width:48em")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], align: str) -> Html:
    """`align` has "<" or ">" for each column."""

    def line(name: str, cells: Sequence[object]) -> Html:
        style = f"padding:2px 10px;border-bottom:{_RULE};max-width:none;text-align:"
        pairs = zip(cells, align, strict=True)
        parts = (tag(name, cell, style=style + _SIDES[side]) for cell, side in pairs)
        return tag("tr", *parts, style="background:none")

    head = [tag("thead", line("th", header))] if header else []
    body = tag("tbody", *(line("td", row) for row in rows))
    style = "margin:4px 0;border-collapse:collapse;color:inherit;table-layout:auto"
    # In a narrow pane the table scrolls inside its card.
    return tag("div", tag("table", *head, body, style=style), style="max-width:100%;overflow-x:auto")


def folded(summary: str, *children: object) -> Html:
    return tag("details", tag("summary", summary, style="cursor:pointer;display:list-item"), *children)


def code(text: str) -> Html:
    style = "max-height:30em;overflow:auto;margin:4px 0;padding:8px;background:rgba(128,128,128,.12);color:inherit"
    return tag("pre", text, style=style)


def bar(share: float, colour: str) -> Html:
    return tag("div", style=f"width:{max(100 * share, 1):.0f}px;height:10px;background:{colour}")


def image(png: bytes, width: int, height: int, alt: str) -> Html:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    size = f"width:{width}px;max-width:100%;aspect-ratio:{width}/{height}"
    style = f"display:block;margin:4px 0;{size};image-rendering:pixelated;outline:{_RULE}"
    return tag("img", src=source, alt=alt, style=style)
