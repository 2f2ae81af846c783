"""CSV and Excel tables as people save them, read as trimmed text and indexed by line number."""

import csv
import gzip
import io
import re
import string
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from retinabook.errors import RetinabookError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_TABLE_BYTES = 512 * 2**20
HEADER_WITHIN = 50
# Invisible characters go, and full-width letters and digits become plain ones.
INVISIBLE = dict.fromkeys(map(ord, "\x00\x1a\xad\u200b\u200e\u200f\u2060\ufeff"))
NARROW = {ord(plain) + 0xFEE0: plain for plain in string.ascii_letters + string.digits + ".-_"}
CHARACTERS = {**INVISIBLE, **NARROW}

Cells = list[str]
Reading = Callable[[bool], Iterator[Cells]]  # The argument asks for quotes to be checked.


class NoHeader(RetinabookError):
    """The file is readable, but is not the table that was sought."""


def is_table(name: str) -> bool:
    return name.lower().endswith(TABLE_SUFFIXES)


def key(heading: str) -> str:
    """A heading without case, spaces or punctuation, so that `Patient ID` is `patient_id`."""
    return re.sub(r"[\W_]", "", heading.casefold())


def read_table(path: Path, score: Callable[[set[str]], int], wanted: str) -> pd.DataFrame:
    """The table under the row whose headings' keys score highest, with whichever separator or sheet has it."""
    headers: list[tuple[int, str, int, Reading]] = []
    widest: Cells = []
    try:
        for sheet, rows in _readings(path):
            head = [list(filter(None, map(_trim, row))) for row in islice(rows(False), HEADER_WITHIN)]
            widest = max([widest, *head[:5]], key=len)
            headers += [(score(set(map(key, row))), sheet, line, rows) for line, row in enumerate(head)]
        if not any(points for points, *_ in headers):
            found = f"It begins: {', '.join(widest[:12])[:300]}." if widest else "It is empty."
            raise NoHeader(f"{path.name} has no header row with {wanted}. {found}")
        top, _, line, rows = max(headers, key=lambda header: (header[0], -header[2]))
        if len(sheets := sorted({sheet for points, sheet, *_ in headers if points == top})) > 1:
            raise RetinabookError(
                f"{path.name} has tables on several sheets ({', '.join(sheets)}). Keep one."
            )
        return _body(path, islice(rows(True), line, None), line + 1)
    except csv.Error as error:
        raise RetinabookError(f"{path.name} is not valid CSV ({error}). Look for a stray quote.") from None


def read_columns(path: Path, *names: str) -> pd.DataFrame:
    """A table that must have these columns, which are given these exact names."""
    keys = {key(name): name for name in names}
    table = read_table(path, lambda found: keys.keys() <= found, f"the columns {', '.join(names)}")
    return table.rename(columns=lambda heading: keys.get(key(heading), heading))


def read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_TABLE_BYTES + 1)
        _check_size(path, len(content))
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RetinabookError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise RetinabookError(f"{path.name} cannot be read ({error}). Copy or save it again.") from None


def numbers(column: pd.Series, source: str) -> pd.Series:
    """Text as floats, with a decimal point or comma. Blank cells become NaN."""
    values = pd.to_numeric(column.str.replace(",", "."), errors="coerce").astype(float)
    if (bad := column[~np.isfinite(values) & (column != "")]).size:
        raise RetinabookError(
            f"{source}, line {bad.index[0]}: {column.name} is '{bad.iloc[0]}'. Write a number or leave it blank."
        )
    return values


def _readings(path: Path) -> list[tuple[str, Reading]]:
    """Every way to see the file as rows: a workbook's sheets, or a text's separators."""
    if path.suffix.lower() in (".xls", ".ods"):
        raise RetinabookError(f"{path.name} is in a format that is not supported. Save it as .xlsx or CSV.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return [(name, partial(_sheet_rows, rows)) for name, rows in _sheets(path).items()]
    text = read_text(path)
    return [("", partial(_text_rows, text, mark)) for mark in ",;\t|"]


def _sheet_rows(rows: list[Cells], strict: bool) -> Iterator[Cells]:
    return iter(rows)


def _text_rows(text: str, mark: str, strict: bool) -> Iterator[Cells]:
    """Unchecked, an unclosed quote would swallow the rows below it. Spaces after a closing one are harmless."""
    padding = re.compile(f'" +(?={re.escape(mark)}|$)')
    lines = (padding.sub('"', line) for line in io.StringIO(text, newline=None))
    return csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=strict)


def _sheets(path: Path) -> dict[str, list[Cells]]:
    try:
        with zipfile.ZipFile(path) as workbook:
            _check_size(path, sum(member.file_size for member in workbook.infolist()))
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl"
        )
    except (zipfile.BadZipFile, OSError, KeyError, ValueError, SyntaxError):
        raise RetinabookError(
            f"{path.name} is damaged or locked by a password. Save it again as .xlsx."
        ) from None
    return {name: sheet.fillna("").to_numpy().tolist() for name, sheet in sheets.items()}


def _body(path: Path, rows: Iterator[Cells], header_line: int) -> pd.DataFrame:
    header = [_trim(cell) for cell in next(rows)]
    keys = [key(heading) for heading in header]
    body = {}
    for line, row in enumerate(rows, header_line + 1):
        cells = [_trim(cell) for cell in row]
        if any(cells[len(header) :]):
            raise RetinabookError(
                f"{path.name}, line {line}, has more cells than the header. "
                "Put quotes around values that hold the separator."
            )
        if any(cells) and cells != header:
            body[line] = cells[: len(header)] + [""] * (len(header) - len(cells))
    if repeated := [
        heading for heading, name in zip(header, keys, strict=True) if name and keys.count(name) > 1
    ]:
        raise RetinabookError(f"{path.name} has several columns named '{repeated[0]}'. Rename or delete one.")
    table = pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=str)
    return table.loc[:, [bool(name) for name in keys]]


def _trim(cell: str) -> str:
    if cell.isascii() and cell.isprintable():
        return cell.strip()
    return re.sub(r"[^\S ]+", " ", unicodedata.normalize("NFC", cell).translate(CHARACTERS)).strip()


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise RetinabookError(
            f"{path.name} is over the limit of {MAX_TABLE_BYTES // 2**20} MiB for a table. Drop unused columns."
        )
