"""The audit's accuracy, speed and cost at scale.

    python benchmarks/audit.py copies DATA [--peer PYTHON]    planted copies found, and false ties
    python benchmarks/audit.py decoding FOLDER --peer PYTHON  decoding, hashing and file checks
    python benchmarks/audit.py scale N [--folder FOLDER]      the whole audit of N generated scans

DATA holds the real sets. PYTHON is an interpreter that has CleanVision.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import psutil
from processes import apart, clocked
from row import Row

from retinabook.data.decoding import decode
from retinabook.data.duplicates import find_copies
from retinabook.data.groups import join
from retinabook.data.phantoms import write_phantoms
from retinabook.data.reading import open_set, read
from retinabook.data.store import in_threads

Random = np.random.Generator
SETS = ("kermany", "oct-c8", "mexico-dme", "odir5k", "csdi")
MOST_PER_SET = 600
SCAN = (512, 496)

PEER = """
import json, sys, time
from cleanvision import Imagelab
start = time.perf_counter()
lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues(verbose=False)
seconds = time.perf_counter() - start
print(json.dumps([seconds, lab.info["exact_duplicates"]["sets"] + lab.info["near_duplicates"]["sets"]]))
"""


def rotated(image: np.ndarray, random: Random) -> np.ndarray:
    height, width = image.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(3, 8) * random.choice([-1, 1]), 1)
    fill = int(random.choice([0, 255])) if image.ndim == 2 else 0
    return cv2.warpAffine(image, turn, (width, height), borderValue=(fill,) * 3)


def cropped(image: np.ndarray, random: Random) -> np.ndarray:
    height, width = image.shape[:2]
    top, bottom, left, right = (random.uniform(0, 0.12, 4) * (height, height, width, width)).astype(int)
    return image[top : height - bottom, left : width - right]


def toned(image: np.ndarray, random: Random) -> np.ndarray:
    curve = 255 * np.linspace(0, 1, 256) ** random.uniform(0.7, 1.4) * random.uniform(0.8, 1.3)
    return curve.clip(0, 255).astype(np.uint8)[image]


def recoded(image: np.ndarray, random: Random) -> np.ndarray:
    coded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 75))])[1]
    return cv2.imdecode(coded, cv2.IMREAD_UNCHANGED)


EDITS: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "mirrored": lambda image, _: cv2.flip(image, 1),
    "rotated": rotated,
    "cropped": cropped,
    "resized": lambda image, _: cv2.resize(image, (224, 224)),
    "contrast": toned,
    "re-encoded": recoded,
    "combined": lambda image, random: toned(cropped(rotated(cv2.flip(image, 1), random), random), random),
}


def save(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1])


def run_peer(python: Path, folder: Path) -> tuple[float, list[list[str]]]:
    """CleanVision's seconds, without its imports, and its sets of copies."""
    done = subprocess.run([python, "-c", PEER, folder], capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def plant(data: Path, folder: Path, cache: Path) -> pd.DataFrame:
    """Write real scans, and an edited copy of each. Only files whose hash is odd: the others set the method."""
    sets = [open_set(name, data, cache=cache).manifest.assign(set=name) for name in SETS]
    rows = pd.concat(sets).drop_duplicates("hash").sort_values("hash")
    rows = rows[[int(each, 16) % 2 == 1 for each in rows["hash"]]].groupby("set").head(MOST_PER_SET)
    rows = rows.sort_values(["set", "hash"], ignore_index=True)
    rows = rows.assign(
        edit=np.resize(list(EDITS), len(rows)),
        original=[f"originals/{n}{Path(path).suffix}" for n, path in enumerate(rows["path"])],
        planted=[f"planted/{n}.jpg" for n in rows.index],
        person=rows["set"] + rows["patient"].mask(rows["patient"] == "", rows["image"]),
    )
    (folder / "originals").mkdir(parents=True)
    for row in rows.itertuples():
        (folder / row.original).write_bytes(Path(row.path).read_bytes())
        image = decode(Path(row.path))[..., ::-1].squeeze().copy()
        save(folder / row.planted, EDITS[row.edit](image, np.random.default_rng(row.Index)))
    return rows


def judge(rows: pd.DataFrame, pairs: pd.DataFrame) -> tuple[np.ndarray, pd.Series]:
    """Whether each copy is joined to its original, and whether each original is joined to another patient."""
    files = pd.DataFrame({"image": [*rows["original"], *rows["planted"]]})
    original, planted = np.split(join(files, pairs, ties=()), 2)
    people = pd.concat([rows["person"]] * 2).groupby(np.concatenate([original, planted])).nunique()
    return original == planted, people[original].to_numpy() > 1


def copies(data: Path, peer: Path | None, scratch: Path) -> None:
    folder = scratch / "scans"
    rows = plant(data, folder, scratch / "cache")
    rows["found"], rows["tied"] = judge(rows, find_copies(read(folder, cache=scratch / "cache")))
    if peer:
        sets = [
            [Path(path).relative_to(folder).as_posix() for path in each] for each in run_peer(peer, folder)[1]
        ]
        pairs = pd.DataFrame([(name, each[0]) for each in sets for name in each], columns=["image", "other"])
        rows["CleanVision found"], rows["CleanVision tied"] = judge(rows, pairs)
    scores = rows.filter(regex="found|tied")
    for by in (rows["edit"], rows["set"], pd.Series("all", rows.index)):
        table = (100 * scores.groupby(by).mean()).round(1).add_suffix(" %")
        print(table.assign(n=by.value_counts()).to_string(), end="\n\n")
    print(
        "Tied to another patient:", ", ".join(rows["image"][rows["tied"]].map(lambda name: Path(name).name))
    )


def compare_decoding(folder: Path, peer: Path, scratch: Path, passes: int = 3) -> Row:
    """The best of alternating passes, each in a new process with an empty cache. Imports are not timed."""
    ours, theirs = [], []
    for attempt in range(passes):
        seconds, scans = apart(clocked, partial(read, cache=scratch / str(attempt)), folder)
        ours.append(seconds)
        theirs.append(run_peer(peer, folder)[0])
    return Row(
        task="The audit's decoding, hashing and file checks",
        size=f"{len(scans):,} images of {scans.title}",
        peer="CleanVision",
        peer_seconds=min(theirs),
        our_seconds=min(ours),
        goal=2,
        note="The peer runs its default checks. Our search for near copies is a later step, and is not timed",
    )


def decoding(folder: Path, peer: Path, scratch: Path) -> None:
    print(compare_decoding(folder, peer, scratch))


def generate(count: int, folder: Path, scratch: Path) -> None:
    """Scans with 20 to a patient: a smoothed phantom, bent and given fresh speckle. One in 100 has a copy."""
    drawn = read(
        write_phantoms(scratch, "kermany", patients=200, scans_per_patient=1), cache=scratch / "cache"
    )
    smooth = [
        cv2.GaussianBlur(cv2.resize(decode(Path(path)), SCAN), (0, 0), 3) for path in drawn.manifest["path"]
    ]
    y, x = np.indices(SCAN[::-1], dtype=np.float32)
    across = np.linspace(-1, 1, SCAN[0])

    def scan(number: int) -> np.ndarray:
        patient, random = np.random.default_rng([1, number // 20]), np.random.default_rng([2, number])
        bend = np.polyval(patient.normal(0, 25, 4) + random.normal(0, 6, 4), across).astype(np.float32)
        anatomy = smooth[number // 20 % len(smooth)]
        shift = np.float32(patient.normal(0, 30) + random.normal(0, 8))
        bent = cv2.remap(anatomy, x + shift, y + bend, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        speckle = cv2.blur(random.integers(16, 240, SCAN[::-1], dtype=np.uint8), (2, 2))
        return cv2.multiply(cv2.add(bent, 10), speckle, scale=1 / 128)

    def write(number: int) -> None:
        label = drawn.manifest["label"].iloc[number // 20 % len(smooth)]
        image = scan(number - (number % 100 == 99))
        if number % 100 == 99:
            image = list(EDITS.values())[number // 100 % len(EDITS)](image, np.random.default_rng(number))
        save(folder / label / f"{label}-{number // 20}-{number}.jpeg", image)

    for _ in in_threads(write, range(count)):
        pass


def private_bytes(process: psutil.Process) -> int:
    """Resident memory that no file backs. Only Linux tells the two apart; elsewhere this overstates it."""
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            memory = each.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def scale(count: int, kept: Path | None, scratch: Path) -> None:
    folder, out = (kept or scratch) / f"scans-{count}", scratch / "report"
    if sum(1 for _ in folder.glob("*/*.jpeg")) != count:
        generate(count, folder, scratch)
    code = (
        "import sys; from retinabook.workbook.audit_report import audit; audit(sys.argv[1], out=sys.argv[2])"
    )
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-c", code, folder, out])
    while process.poll() is None:
        peak = max(peak, private_bytes(process))
        time.sleep(0.1)
    if process.returncode:
        sys.exit("The audit failed.")
    print(f"{count:,} images: {time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB of private memory")
    findings = pd.read_csv(out / "findings.csv").query("kind == 'near_duplicate'")
    numbers = [findings[column].str.extract(r"(\d+)\.jpeg")[0].astype(int) for column in ("image", "other")]
    planted = ((numbers[0] - numbers[1]).abs() == 1) & (np.maximum(*numbers) % 100 == 99)
    print(f"Planted copies found: {planted.sum():,} of {count // 100:,}. Other pairs: {(~planted).sum():,}")
    print(
        "Label errors and outliers sought:", "were not sought" not in (out / "index.html").read_text("utf-8")
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for job, first, kind, option in (
        (copies, "data", Path, "--peer"),
        (decoding, "folder", Path, "--peer"),
        (scale, "n", int, "--folder"),
    ):
        command = commands.add_parser(job.__name__)
        command.add_argument("first", metavar=first.upper(), type=kind)
        command.add_argument(option, dest="second", metavar="PATH", type=Path, required=job is decoding)
        command.set_defaults(job=job)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.job(arguments.first, arguments.second, Path(scratch))


if __name__ == "__main__":
    main()
