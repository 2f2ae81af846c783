"""Times PIQE beside pypiqe, which needs its own environment because it brings another OpenCV:

    python -m venv /tmp/pypiqe && /tmp/pypiqe/bin/pip install pypiqe
    .venv/bin/python benchmarks/quality.py /tmp/pypiqe/bin/python [--images FOLDER]

Both score the same decoded grey images, one after another on one thread. The fastest round counts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from row import Row

ROUNDS = 3


def timed(score: Callable[[np.ndarray], float], images: np.ndarray) -> tuple[float, list[float]]:
    cv2.setNumThreads(1)
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        scores = [float(score(image)) for image in images]
        seconds.append(time.perf_counter() - start)
    return min(seconds), scores


def grey_images(folder: Path, count: int, size: int) -> np.ndarray:
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".jpg", ".jpeg", ".png", ".bmp"))
    if not files:
        sys.exit(f"{folder} holds no images.")
    chosen = files[:: max(len(files) // count, 1)][:count]
    return np.stack(
        [cv2.resize(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (size, size)) for path in chosen]
    )


def compare(python: Path, folder: Path | None = None, count: int = 40, size: int = 512) -> Row:
    """The peer's interpreter also runs this file, and has none of these imports."""
    from processes import apart

    from retinabook.data.phantoms import write_phantoms
    from retinabook.data.quality import piqe

    with tempfile.TemporaryDirectory() as scratch:
        images = grey_images(folder or write_phantoms(Path(scratch), "odir5k", patients=count), count, size)
        # PIQE first stretches an image to 255, where pypiqe rounds halves to even and MATLAB rounds them up.
        images = np.stack([cv2.normalize(image, None, 255, 0, cv2.NORM_INF) for image in images])
        np.save(saved := Path(scratch) / "images.npy", images)
        output = subprocess.check_output([python, __file__, "--as-peer", saved])
    peer_seconds, peer_scores = json.loads(output)
    our_seconds, our_scores = apart(timed, piqe, images)
    gap = np.abs(np.subtract(our_scores, peer_scores)).max()
    return Row(
        task="PIQE",
        size=f"{len(images)} {folder.name if folder else 'synthetic'} images of {size} px",
        peer="pypiqe",
        peer_seconds=peer_seconds,
        our_seconds=our_seconds,
        goal=5,
        quality_met=bool(gap <= 0.01),
        agreement=f"Scores differ by at most {gap:.1e}",
    )


def main() -> None:
    if sys.argv[1:2] == ["--as-peer"]:
        import pypiqe

        print(json.dumps(timed(lambda image: pypiqe.piqe(image)[0], np.load(sys.argv[2]))))
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("python", type=Path, help="a Python that has pypiqe")
    parser.add_argument("--images", type=Path, help="a folder of images; fundus phantoms by default")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--size", type=int, default=512)
    options = parser.parse_args()
    print(compare(options.python, options.images, options.count, options.size))


if __name__ == "__main__":
    main()
