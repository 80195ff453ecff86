"""Rerun the paper's experiments, and rewrite the tables and the plot of README.md here.

python -m benchmarks.lyu DATA
"""

import argparse
import math
from functools import partial
from pathlib import Path

from benchmarks.lyu import chapter3, chapter4, chapter5, chapter6, public, report

HERE = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lyu", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds ac2/ and trec-rf10/")
    parser.add_argument("--quick", action="store_true", help="a tenth of the runs; only print")
    options = parser.parse_args()
    for name in ("ac2/labels.csv", "ac2/truth.csv", "trec-rf10/labels.csv", "trec-rf10/truth.csv"):
        if not (options.data / name).is_file():
            parser.error(f"{options.data} has no {name}")

    def runs(full: int) -> int:
        return math.ceil(full / 10) if options.quick else full

    real = partial(public.run, data=options.data)
    tables = []
    for experiment in (chapter3.run, chapter4.run, chapter5.run, chapter6.run, real):
        for table in experiment(runs):
            print(
                f"Table {table.name}\n{report.grid(table, next(iter(table.printed)))}", flush=True
            )
            tables.append(table)
    if not options.quick:
        report.rewrite(HERE / "README.md", tables)
        report.draw(HERE / "methods.png", tables)


main()
