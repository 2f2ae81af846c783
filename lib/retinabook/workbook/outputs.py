"""An output folder: each notebook's figures, tables and sentences, and results.csv."""

import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from retinabook.errors import RetinabookError
from retinabook.files import replacing, write_text
from retinabook.workbook.display import number
from retinabook.workbook.latex import latex_table
from retinabook.workbook.spreadsheets import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT_COLUMNS = ["study", "dataset", "protocol", "model", "metric", "value", "low", "high", "n"]
RESULT_KEY = RESULT_COLUMNS[:5]


@dataclass(frozen=True)
class Page:
    """What one notebook has written. Its record lists those files, so that only they are ever removed.

    The session that last cleared a page owns it, and no other may add to it.
    """

    folder: Path
    notebook: str
    session: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def record(self) -> Path:
        return self.folder / "records" / f"{self.notebook}.json"

    def read(self) -> dict[str, Any]:
        return _read(self.record)

    def clear(self, settings: str) -> None:
        """Remove an earlier execution's outputs, which other settings may have made."""
        for item in self.read()["items"].values():
            for name in item.get("files", ()):
                (self.folder / name).unlink(missing_ok=True)
        write_text(
            self.record,
            json.dumps({"items": {}, "results": [], "settings": settings, "session": self.session}),
        )
        self._gather_results()

    def close(self, seconds: float, failure: str | None) -> None:
        write_text(self.record, json.dumps(self.read() | {"seconds": seconds, "failure": failure}))

    def add_figure(self, figure: "Figure", name: str, headline: bool) -> Path:
        from retinabook.plots.theme import shows_scans

        self._owned()
        files = [f"figures/{self.notebook[:2]}_{name}.{kind}" for kind in ("png", "pdf")]
        for file in files:
            with replacing(self.folder / file) as scratch:
                figure.savefig(scratch, dpi=130)
            # The layout is settled now, and working it out again would double the time.
            figure.set_layout_engine("none")
        facts = {"caption": figure.get_suptitle(), "headline": headline, "scans": shows_scans(figure)}
        self._add(f"figure {name}", kind="figure", files=files, **facts)
        return self.folder / files[0]

    def add_table(self, table: pd.DataFrame, name: str, caption: str, html: str, headline: bool) -> None:
        self._owned()
        files = [f"tables/{self.notebook[:2]}_{name}.{kind}" for kind in ("csv", "tex")]
        write_csv(table.assign(about=caption) if caption else table, self.folder / files[0])
        write_text(self.folder / files[1], latex_table(table.astype(object).map(_cell), caption))
        self._add(
            f"table {name}",
            kind="table",
            files=files,
            caption=caption,
            html=html * headline,
            headline=headline,
        )

    def add_sentence(self, text: str) -> None:
        self._add(text, kind="sentence", caption=text, headline=True)

    def add_notice(self, text: str, failure: bool) -> None:
        self._add(f"notice {text}", kind="notice", caption=text, headline=False, failure=failure)

    def add_data(self, title: str, **facts: Any) -> None:
        self._add(f"data {title}", kind="data", caption=title, headline=False, **facts)

    def items(self, *kinds: str) -> list[dict[str, Any]]:
        return [item for item in self.read()["items"].values() if item["kind"] in kinds]

    def add_results(self, table: pd.DataFrame) -> None:
        record = self._owned()
        record["results"] += json.loads(table.reindex(columns=RESULT_COLUMNS).to_json(orient="records"))
        write_text(self.record, json.dumps(record))
        self._gather_results()

    def _owned(self) -> dict[str, Any]:
        record = self.read()
        if record.get("session") != self.session:
            raise RetinabookError(
                f"Another session has started {self.notebook} in {self.folder} since this one did. "
                "When it has ended, run this notebook from the top, or give it another OUT."
            )
        return record

    def _add(self, key: str, **item: Any) -> None:
        record = self._owned()
        record["items"][key] = item
        write_text(self.record, json.dumps(record))

    def _gather_results(self) -> None:
        records = sorted(self.record.parent.glob("[!.]*.json"))
        rows = [row for path in records for row in _read(path)["results"]]
        results = pd.DataFrame(rows, columns=RESULT_COLUMNS).drop_duplicates(RESULT_KEY, keep="last")
        write_csv(results.astype({"n": "Int64"}).round(6), self.folder / "results.csv")


def _read(record: Path) -> dict[str, Any]:
    """A record that was cut short counts as none: running its notebook writes it again."""
    try:
        return json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        return {"items": {}, "results": [], "settings": None}


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else number(value)
    return "" if value is None or value is pd.NA else str(value)
