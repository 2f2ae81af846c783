"""Every task beside its peer, on the same data: benchmarks.csv, benchmark_details.csv and limits.csv.

    python benchmarks/peers.py [--data DIR] [--small] [--only TASK ...] [--keep-peers] [--out DIR]

Run it on an idle machine. docs/benchmarks.md has the method.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import audit
import bootstrap
import explanations
import quality
import training_times
from ledger import Ledger, run_each, write_rounded
from limits import distances, matrix_rate
from many_files import folder_of_files
from one_image import one_image
from peer_environment import peer_python
from processes import apart, warm_up
from row import Row
from workload import Workload

from retinabook.data.catalogue import locate
from retinabook.export.latency import hardware

SUMMARY = ["task", "size", "peer", "peer_seconds", "our_seconds", "ratio"]


def piqe(work: Workload) -> Iterator[Row]:
    folder = work.data and locate("csdi", work.data)
    yield quality.compare(peer_python(work.kept / "peers"), folder, *((4, 128) if work.small else ()))


def bootstraps(work: Workload) -> Iterator[Row]:
    yield bootstrap.compare(10_000, *((50, 5) if work.small else (2000, 200)))


def decoding(work: Workload) -> Iterator[Row]:
    python, folder = peer_python(work.kept / "peers"), locate("kermany", work.scans.data)
    yield audit.compare_decoding(folder, python, work.empty_folder(), passes=1 if work.small else 3)


def heat_maps(work: Workload) -> Iterator[Row]:
    return explanations.compare(work.data, work.small, list(explanations.JOBS))


TASKS: dict[str, Callable[[Workload], Iterator[Row]]] = {
    "two-stage": training_times.two_stage,
    "to-accuracy": training_times.to_accuracy,
    "frozen": training_times.frozen,
    "swarm": training_times.swarm,
    "one-image": one_image,
    "folder": folder_of_files,
    "piqe": piqe,
    "bootstrap": bootstraps,
    "decoding": decoding,
    "explanations": heat_maps,
}


def details(row: Row, rate: float) -> dict[str, Any]:
    judged = ["goal", "met", "quality_met", "peer_accuracy", "our_accuracy", "agreement"]
    described = ["peer_views", "our_views", "peer_onednn", "profile", "note"]
    return {name: getattr(row, name) for name in (*SUMMARY, *judged, *described)} | {
        "peer_gflop": row.peer_flops and row.peer_flops / 1e9,
        "our_gflop": row.our_flops and row.our_flops / 1e9,
        "matrix_gflop_per_second": rate / 1e9,
        "hardware": str(hardware()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder of real data sets; phantoms by default")
    parser.add_argument("--out", type=Path, default=Path("outputs"))
    parser.add_argument("--small", action="store_true", help="a quick check, whose times mean nothing")
    parser.add_argument("--only", nargs="+", choices=TASKS, help="redo these, and keep the other rows")
    parser.add_argument("--keep-peers", action="store_true", help="reuse plain Keras's earlier trainings")
    options = parser.parse_args()
    warm_up()
    out, rate = options.out.resolve(), apart(matrix_rate)
    ledger = Ledger(out / "benchmark_details.csv", ["task"], keep=bool(options.only))
    print(f"{hardware()}: {rate / 1e9:.0f} GFLOP/s in a float32 matrix product", flush=True)

    def run(name: str) -> None:
        for row in TASKS[name](work):
            print(f"  {row}", flush=True)
            table = ledger.add(details(row, rate))
            write_rounded(table[SUMMARY], out / "benchmarks.csv")
            write_rounded(distances(table), out / "limits.csv")

    with tempfile.TemporaryDirectory() as scratch:
        data = options.data and options.data.resolve()
        work = Workload(data, options.small, options.keep_peers, out / "bench", Path(scratch))
        run_each([name for name in TASKS if name in (options.only or TASKS)], run)


if __name__ == "__main__":
    main()
