"""Every benchmark, one after another, as one Markdown report.

    python benchmarks/run.py --data DIR > report.md     # about an hour
    python benchmarks/run.py tracking readers           # some of them

Without --data, those that need real data are left out.
"""

import argparse
import subprocess
import sys
from pathlib import Path

GENERATED = ("startup", "tracking", "pipeline", "readers", "exports", "editor", "live", "batch", "kills")
REAL = ("davis", "prior", "keyframes", "annotator", "strokes", "stills", "cardiac", "papers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(GENERATED + REAL))
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    if unknown := set(args.names) - {*GENERATED, *REAL}:
        parser.error(f"no benchmark is called {unknown.pop()}")
    failed = []
    for name in args.names or (GENERATED + REAL if args.data else GENERATED):
        print(f"\n## {name}\n", flush=True)
        data = ["--data", args.data] if args.data and name in REAL else []
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *data]).returncode:
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
