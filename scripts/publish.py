"""Write outputs/published from the finished runs in outputs/local and outputs/demo, and any benchmarks."""

import argparse
import sys
from pathlib import Path

from retinabook.errors import RetinabookError
from retinabook.workbook.profile import load_profile
from retinabook.workbook.publishing import publish

BENCHMARKS = ("benchmarks.csv", "benchmark_details.csv", "limits.csv", "features.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outputs", type=Path, default=Path("outputs"))
    outputs = parser.parse_args().outputs
    extras = [outputs / name for name in BENCHMARKS if (outputs / name).exists()]
    target = outputs / "published"
    try:
        size = publish(load_profile("local"), outputs / "local", outputs / "demo", target, *extras)
    except RetinabookError as error:
        sys.exit(f"Error: {error}")
    print(f"{target} holds {size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
