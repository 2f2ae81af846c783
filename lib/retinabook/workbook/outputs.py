"""An output folder: each notebook's figures, tables and sentences, and results.csv."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from retinabook.files import replacing, write_text
from retinabook.workbook.spreadsheets import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT_COLUMNS = ["study", "dataset", "protocol", "model", "metric", "value", "low", "high", "n"]
RESULT_KEY = RESULT_COLUMNS[:5]


@dataclass(frozen=True)
class Page:
    """What one notebook has written. Its record lists those files, so that only they are ever removed."""

    folder: Path
    notebook: str

    @property
    def record(self) -> Path:
        return self.folder / "records" / f"{self.notebook}.json"

    def read(self) -> dict[str, Any]:
        return json.loads(self.record.read_bytes()) if self.record.exists() else {"items": {}, "results": []}

    def clear(self, settings: str) -> None:
        """Remove an earlier execution's outputs, which other settings may have made."""
        for item in self.read()["items"].values():
            for name in item.get("files", ()):
                (self.folder / name).unlink(missing_ok=True)
        write_text(self.record, json.dumps({"items": {}, "results": [], "settings": settings}))
        self._gather_results()

    def close(self, seconds: float, failure: str | None) -> None:
        write_text(self.record, json.dumps(self.read() | {"seconds": seconds, "failure": failure}))

    def add_figure(self, figure: "Figure", name: str, headline: bool) -> Path:
        files = [f"figures/{self.notebook[:2]}_{name}.{kind}" for kind in ("png", "pdf")]
        for file in files:
            with replacing(self.folder / file) as scratch:
                figure.savefig(scratch, dpi=130)
            # The layout is settled now, and working it out again would double the time.
            figure.set_layout_engine("none")
        self._add(
            f"figure {name}", kind="figure", files=files, caption=figure.get_suptitle(), headline=headline
        )
        return self.folder / files[0]

    def add_table(self, table: pd.DataFrame, name: str, caption: str, html: str, headline: bool) -> None:
        file = f"tables/{self.notebook[:2]}_{name}.csv"
        write_csv(table, self.folder / file)
        self._add(
            f"table {name}",
            kind="table",
            files=[file],
            caption=caption,
            html=html * headline,
            headline=headline,
        )

    def add_sentence(self, text: str) -> None:
        self._add(text, kind="sentence", caption=text, headline=True)

    def add_results(self, table: pd.DataFrame) -> None:
        record = self.read()
        record["results"] += json.loads(table.reindex(columns=RESULT_COLUMNS).to_json(orient="records"))
        write_text(self.record, json.dumps(record))
        self._gather_results()

    def _add(self, key: str, **item: Any) -> None:
        record = self.read()
        record["items"][key] = item
        write_text(self.record, json.dumps(record))

    def _gather_results(self) -> None:
        records = sorted(self.record.parent.glob("[!.]*.json"))
        rows = [row for path in records for row in json.loads(path.read_bytes())["results"]]
        results = pd.DataFrame(rows, columns=RESULT_COLUMNS).drop_duplicates(RESULT_KEY, keep="last")
        write_csv(results.astype({"n": "Int64"}).round(6), self.folder / "results.csv")
