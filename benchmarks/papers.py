"""The experiments of Rousson et al. and Zhao et al. Each prints a table and draws a picture.

    python benchmarks/papers.py zebra face          # some of them; without names, all
    python benchmarks/papers.py errors --data DIR   # on photographs: DIR holds stills/ and davis/

The cardiac cycle is in benchmarks/cardiac.py.
"""

import argparse
from pathlib import Path

from experiments.single_images import aeroplane, body, ear, errors, face, selection, zebra
from experiments.soccer import soccer

EXPERIMENTS = {each.__name__: each for each in (aeroplane, soccer, zebra, body, ear, face, errors, selection)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(EXPERIMENTS))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--pictures", type=Path, default=Path("phitrack-demo/experiments"))
    options = parser.parse_args()
    if unknown := set(options.names) - set(EXPERIMENTS):
        parser.error(f"no experiment {unknown.pop()}; choose from {', '.join(EXPERIMENTS)}")
    for name in options.names or EXPERIMENTS:
        print(f"{name}: {EXPERIMENTS[name].__doc__}\n")
        EXPERIMENTS[name](options.pictures, options.data)
    print(f"Pictures are in {options.pictures}.")


if __name__ == "__main__":
    main()
