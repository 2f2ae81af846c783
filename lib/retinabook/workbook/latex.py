"""A table as LaTeX that needs only booktabs, and in which every cell stays text."""

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

LINE_CHARACTERS = 85
WIDEST = 40


def latex_table(cells: pd.DataFrame, caption: str) -> str:
    """`cells` holds text. Columns wrap where the table would be wider than a page."""
    rows = [list(map(str, cells.columns)), *cells.to_numpy().tolist()]
    # The braces keep a first cell that starts with [ or * from being read as part of the line break.
    head, *body = [" & ".join(f"{{{_text(cell)}}}" for cell in row) + r" \\" for row in rows]
    lines = [
        r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}.",
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        *[rf"\caption{{{_text(caption)}}}"] * bool(caption),
        rf"\begin{{tabular}}{{{_columns(rows)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _text(cell: str) -> str:
    words = " ".join("".join(c if c.isprintable() else " " for c in cell).split())
    escaped = unicode_to_latex(words, unknown_char_policy="keep", unknown_char_warning=False)
    return escaped.replace("--", "-{}-").replace("--", "-{}-")


def _columns(rows: list[list[str]]) -> str:
    columns = list(zip(*rows, strict=True))
    if sum(max(map(len, column)) + 1 for column in columns) <= LINE_CHARACTERS:
        return "l" * len(columns)
    widths = [min(max(4, *map(len, [*head.split(), *body])), WIDEST) + 2 for head, *body in columns]
    return "".join(rf"p{{\dimexpr {width / sum(widths):.3f}\linewidth-6pt}}" for width in widths)
