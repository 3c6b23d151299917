"""Every benchmark, one after another, as one Markdown report that ends with the smallest leads over the peers.

    python benchmarks/run.py --data DIR > report.md     # about an hour
    python benchmarks/run.py tracking readers           # some of them

Without --data, those that need real data are left out.
"""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tables import LEAD, print_table

GENERATED = (
    *("startup", "tracking", "library", "commands", "pipeline", "readers", "exports"),
    *("editor", "live", "batch", "kills"),
)
REAL = ("davis", "prior", "keyframes", "annotator", "strokes", "stills", "play", "sam2", "cardiac", "cohort", "papers")
GOAL = 2


def races_in(report: str) -> Iterator[list[str]]:
    for table in report.split("\n\n"):
        rows = [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("| ")]
        yield from rows[2:] if rows and rows[0][-1] == LEAD else ()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(GENERATED + REAL))
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    if unknown := set(args.names) - {*GENERATED, *REAL}:
        parser.error(f"no benchmark is called {unknown.pop()}")
    failed, leads = [], []
    for name in args.names or (GENERATED + REAL if args.data else GENERATED):
        data = ["--data", args.data] if args.data and name in REAL else []
        script = Path(__file__).with_name(f"{name}.py")
        done = subprocess.run([sys.executable, script, *data], stdout=subprocess.PIPE, text=True)
        print(f"## {name}\n\n{done.stdout}", flush=True)
        failed += [name] * bool(done.returncode)
        leads += [(name, task, given, peer, float(lead)) for task, given, _, peer, _, lead in races_in(done.stdout)]
    close = sorted((row for row in leads if row[-1] < GOAL), key=lambda row: row[-1])
    if leads:
        print(f"## Under {GOAL} times as fast: {len(close)} of {len(leads)}\n")
        print_table(("Benchmark", "Task", "Input", "Beside", LEAD), close, digits=1)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
