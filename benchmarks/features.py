"""Every feature through each of its interfaces, on a small input and a ten times larger one: features.csv.

    python benchmarks/features.py [--only FEATURE ...] [--times 10] [--out DIR]

A notebook can be named by its number. Run it on an idle machine. docs/benchmarks.md has the method.
"""

import argparse
import tempfile
from pathlib import Path

from feature_calls import FEATURES
from feature_inputs import Inputs
from ledger import Ledger, run_each
from processes import warm_up


def full_name(word: str) -> str:
    return next((name for name in FEATURES if name.startswith(f"{word}_")), word)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--only", nargs="+", type=full_name, choices=FEATURES, help="redo these, and keep the other rows"
    )
    parser.add_argument("--times", type=int, default=10, help="how many times larger the large input is")
    parser.add_argument("--out", type=Path, default=Path("outputs"))
    options = parser.parse_args()
    warm_up()
    ledger = Ledger(options.out / "features.csv", ["feature", "interface"], keep=bool(options.only))

    def run(feature: str) -> None:
        for interface, call in FEATURES[feature].items():
            (small_size, small_seconds), (large_size, large_seconds) = call(small), call(large)
            print(
                f"  {interface}: {small_seconds:.1f} s for {small_size}, {large_seconds:.1f} s for {large_size}",
                flush=True,
            )
            ledger.add(
                {
                    "feature": feature,
                    "interface": interface,
                    "small_size": small_size,
                    "small_seconds": small_seconds,
                    "large_size": large_size,
                    "large_seconds": large_seconds,
                    "growth": large_seconds / small_seconds,
                }
            )

    with tempfile.TemporaryDirectory() as scratch:
        small = Inputs(1, Path(scratch, "small"), Path(scratch, "models"))
        large = Inputs(options.times, Path(scratch, "large"), small.models)
        run_each([name for name in FEATURES if name in (options.only or FEATURES)], run)


if __name__ == "__main__":
    main()
