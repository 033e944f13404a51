"""Pieces of HTML that the displays share. All text is escaped here.

Styles are inline and backgrounds fixed, so that both themes and static viewers show the same.
"""

import html
import re

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import CudaLexer

MONOSPACE = "font-family:var(--jp-code-font-family,monospace);white-space:pre"
_CODE = "background:#e8e8e8;color:#222;padding:0 3px"


def card(content: str, edge: str = "#cccccc") -> str:
    style = f"background:#f8f8f8;color:#222;border-left:4px solid {edge};padding:8px 12px"
    # The class keeps MathJax from reading the dollars of users' text as formulas.
    return f'<div class="mathjax_ignore" style="{style};overflow-x:auto">{content}</div>'


def table(rows: list[str]) -> str:
    """Rows made of `cell`s. JupyterLab would centre and stripe a table with no style."""
    body = "".join(f'<tr style="background:none">{row}</tr>' for row in rows)
    style = "margin:6px 0 10px;color:#222;border-collapse:collapse;table-layout:auto;font-size:12px"
    return f'<table style="{style}">{body}</table>'


def cell(content: str, style: str = "") -> str:
    """`content` is HTML."""
    return f'<td style="padding:1px 7px;text-align:right;max-width:none;{style}">{content}</td>'


def prose(text: str) -> str:
    """Paragraphs in which backticks mark code."""
    marked = re.sub(r"`([^`]+)`", rf'<code style="{_CODE}">\1</code>', html.escape(text))
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", marked))
    return "".join(f'<p style="margin:6px 0;max-width:60em">{one}</p>' for one in paragraphs)


def highlighted(code: str) -> list[str]:
    """HTML for each line of CUDA C++."""
    formatter = HtmlFormatter(noclasses=True, nowrap=True)
    return str(highlight(code, CudaLexer(stripnl=False), formatter)).split("\n")
