"""The `audit` verb: findings.csv, a cleaned manifest.csv with its split, and index.html."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinabook.auditing import Audit, examine
from retinabook.auditing.anonymity import anonymous
from retinabook.auditing.manifest import saved_manifest
from retinabook.auditing.sources import open_source, together
from retinabook.data.archives import is_archive
from retinabook.data.dataset import Dataset
from retinabook.data.splits import Split
from retinabook.errors import RetinabookError, suggest
from retinabook.files import exclusive, write_text
from retinabook.workbook.audit_page import audit_page
from retinabook.workbook.spreadsheets import write_csv

FILES = ("findings.csv", "manifest.csv", "index.html")
UNPACKED = "unpacked"


def audit(
    *data: Path | str,
    out: Path | str,
    shareable: bool = False,
    hold_out: str | None = None,
    suspects: bool = True,
    cache: Path | str | None = None,
    **read_options: Any,
) -> Audit:
    """Audit folders, archives, tables or listings, within each and across them, and write a report in `out`.

    `shareable` writes pseudonyms and no scans. `hold_out`, such as "site=North", tests on one site or device.
    `suspects=False` skips the checks that need a pretrained network. `read_options` are those of `read`.
    """
    sources, out = [Path(source).expanduser() for source in data], Path(out).expanduser().resolve()
    _check(sources, out, shareable)
    inputs = [*sources, Path(read_options.get("images") or ".")]
    if cache is None and not shareable and any(path.is_file() and is_archive(path) for path in inputs):
        cache = out / UNPACKED  # The manifest must still find its images afterwards.
    with tempfile.TemporaryDirectory(prefix="retinabook-", ignore_cleanup_errors=True) as scratch:
        folder = Path(cache or scratch).expanduser().resolve()
        dataset = together([open_source(source, folder, **read_options) for source in sources])
        by, value = _hold_out(dataset, hold_out)
        found = examine(dataset, suspects=suspects)
        if shareable:
            found, pseudonyms = anonymous(found)
            value = value and pseudonyms[by][value]
        found, split = _with_split(found, by, value)
        page = audit_page(found, split, shareable)
    cleaned = split.dataset if split else found.cleaned
    with exclusive(out):
        write_csv(found.findings, out / "findings.csv")
        write_csv(saved_manifest(cleaned, split, None if shareable else out), out / "manifest.csv")
        write_text(out / "index.html", page)
    return found


def _with_split(found: Audit, by: str, value: str | None) -> tuple[Audit, Split | None]:
    """Data too few to split still get their findings, but a hold-out that was asked for must work."""
    try:
        return found, found.split(by, value)
    except RetinabookError as error:
        if value is not None:
            raise
        return replace(found, skipped=(*found.skipped, f"No split was saved. {error}")), None


def _hold_out(dataset: Dataset, wanted: str | None) -> tuple[str, str | None]:
    """The column and value meant by "site=North", or by a bare "North" that only one column has."""
    if wanted is None:
        return "patient", None
    rows = dataset.manifest
    choices = {
        f"{by}={value}": (by, value)
        for by in ("site", "device")
        if by in rows
        for value in sorted(set(rows[by]) - {""})
    }
    if not choices:
        raise RetinabookError(
            f"{dataset.title} has no site or device to hold out. Add such a column to its table."
        )
    matches = [
        pair for text, pair in choices.items() if wanted.casefold() in (text.casefold(), pair[1].casefold())
    ]
    if len(matches) != 1:
        raise RetinabookError(
            f"The hold-out '{wanted}' is not one site or device. {suggest(wanted, choices)}"
        )
    return matches[0]


def _check(sources: list[Path], out: Path, shareable: bool) -> None:
    """Refuse, before any work, to replace anything but an earlier report."""
    if not sources:
        raise RetinabookError("There is nothing to audit. Name a folder, an archive, a table or a listing.")
    if blocked := next((path for path in (out, *out.parents) if path.is_file()), None):
        raise RetinabookError(f"{blocked} is a file, so the report cannot go there. Name a folder.")
    if any(source.resolve() in (out, *(out / name for name in FILES)) for source in sources):
        raise RetinabookError(f"{out} holds the data being audited. Write the report to another folder.")
    present = [name for name in FILES if (out / name).exists()]
    if present and not _is_report(out):
        raise RetinabookError(
            f"{out / present[0]} exists and is not an audit's. Write the report to another folder."
        )
    if shareable and (out / UNPACKED).exists():
        raise RetinabookError(f"{out / UNPACKED} holds scans. Write the shareable report to another folder.")


def _is_report(folder: Path) -> bool:
    findings = folder / "findings.csv"
    return findings.is_file() and b"kind,image,other,detail" in findings.read_bytes()[:30]
