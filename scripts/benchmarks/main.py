"""Measures dspk-cli through its command line, and prints the tables as Markdown. Run nothing else meanwhile."""

import argparse
import shutil
from pathlib import Path

from batches import batches
from formats import formats
from jobs import accuracy, breadth, chains, lengths, peers
from steps import stages, steps
from timing import Bench

TABLES = {
    table.__name__: table for table in (peers, chains, lengths, batches, breadth, formats, steps, stages, accuracy)
}


def main() -> None:
    top = Path(__file__).resolve().parents[2]
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog="\n".join(f"{name:10}{table.__doc__}" for name, table in TABLES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("tables", nargs="+", choices=["all", *TABLES], metavar="TABLE", help="all, or those below")
    parser.add_argument("--seconds", type=float, default=120, help="of 384 channels; the other inputs scale with it")
    parser.add_argument("--rounds", type=int, default=3, help="runs of dspk-cli, of which the median counts")
    parser.add_argument("--device", help="as for dspk-cli run")
    parser.add_argument("--program", type=Path, default=top / "build/dspk-cli")
    parser.add_argument("--data", type=Path, default=top / "build-bench/data", help="for inputs: 6 GB; lengths: 30 GB")
    parser.add_argument("--out", type=Path, default=Path("/dev/shm"), help="for results: 6 GB")
    args = parser.parse_args()

    args.data.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.program, args.data, args.out, args.device, args.rounds, args.seconds)
    try:
        for name in TABLES if "all" in args.tables else args.tables:
            TABLES[name](bench)
    finally:
        shutil.rmtree(bench.result, ignore_errors=True)
        shutil.rmtree(bench.data / "variant", ignore_errors=True)


if __name__ == "__main__":
    main()
