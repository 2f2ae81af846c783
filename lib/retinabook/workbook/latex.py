"""A table as LaTeX that needs only booktabs, and in which every cell stays text."""

import textwrap
from collections.abc import Sequence

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

Column = Sequence[str]
# Widths are in digits of \footnotesize, of which a line of the article class holds 81.
LINE, GAP, BROAD = 81, 1.5, 1.5
LONGEST_WORD, WIDEST = 18, 40
ROWS = 40
WAITING = 16  # LaTeX gives up when too many tables wait for a page.


def latex_table(cells: pd.DataFrame, caption: str) -> str:
    """`cells` holds text. Columns wrap, and what is still too wide or long for a page goes on in further tables."""
    tables: list[str] = []
    for start in range(0, max(len(cells), 1), ROWS):
        rows = [list(map(str, cells.columns)), *cells[start : start + ROWS].to_numpy().tolist()]
        for columns in _blocks(list(zip(*rows, strict=True))):
            table = _table(columns, f"{caption} (continued)" if tables and caption else caption)
            tables.append(table + "\n\\clearpage" * (len(tables) % WAITING == WAITING - 1))
    return "\n".join([r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}.", *tables, ""])


def _blocks(columns: Sequence[Column]) -> list[list[Column]]:
    """As many columns as fit, at a time. Each block repeats the first, or two if that does not tell rows apart."""
    names = list(columns[: 1 if columns and len(set(columns[0])) == len(columns[0]) else 2])
    blocks = [list(names)]
    for column in columns[len(names) :]:
        if len(blocks[-1]) > len(names) and sum(map(_narrowest, [*blocks[-1], column])) > LINE:
            blocks.append(list(names))
        blocks[-1].append(column)
    return blocks


def _table(columns: Sequence[Column], caption: str) -> str:
    # The braces keep a first cell that starts with [ or * from being read as part of the line break.
    rows = [" & ".join(f"{{{_text(cell)}}}" for cell in row) + r" \\" for row in zip(*columns, strict=True)]
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        *[rf"\caption{{{_text(caption)}}}"] * bool(caption),
        rf"\begin{{tabular}}{{{_layout(columns)}}}",
        *(r"\toprule", *rows[:1], r"\midrule", *rows[1:], r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _words(cell: str) -> list[list[str]]:
    """Each word, in the pieces between which a line may end."""
    words = "".join(c if c.isprintable() else " " for c in cell).split()
    return [textwrap.wrap(word, LONGEST_WORD, break_on_hyphens=False) for word in words]


def _text(cell: str) -> str:
    def escaped(piece: str) -> str:
        return unicode_to_latex(piece, unknown_char_policy="keep", unknown_char_warning=False)

    text = " ".join(r"\allowbreak{}".join(map(escaped, word)) for word in _words(cell))
    return text.replace("--", "-{}-").replace("--", "-{}-")


def _width(text: str) -> float:
    return GAP + sum(BROAD if c.isupper() or c in "mw%_&#+=<>" else 1 for c in text)


def _narrowest(column: Column) -> float:
    return max((_width(piece) for cell in column for word in _words(cell) for piece in word), default=GAP)


def _layout(columns: Sequence[Column]) -> str:
    """Every column holds its longest word. What is left of the line goes to those with the longest cells."""
    if sum(max(map(_width, column)) for column in columns) <= LINE:
        return "l" * len(columns)
    least = list(map(_narrowest, columns))
    wanted = [
        max(min(max(map(_width, column[1:]), default=0), WIDEST) - width, 0.1)
        for column, width in zip(columns, least, strict=True)
    ]
    spare = (LINE - sum(least)) / sum(wanted)
    shares = ((width + spare * more) / LINE for width, more in zip(least, wanted, strict=True))
    return "".join(rf"p{{\dimexpr {share - 0.0005:.3f}\linewidth-6pt}}" for share in shares)
