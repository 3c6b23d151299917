"""A real soccer play at 1080p through `phitrack track`, with every output.

    python benchmarks/play.py --data DIR

DIR holds soccer/ with video.mp4, the players in first.png, and in last.png those that can be told at the end.
Times are by the clock and include start-up, so run it on an idle machine.
"""

import tempfile
from pathlib import Path

import numpy as np

from footage import data_parser
from phitrack.io import read_labels
from phitrack.metrics import jaccard
from tables import PHITRACK, clock_seconds, print_table

KEPT = 0.5  # The J in the last frame. The labels are a model's, so nothing finer is scored.


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--configs", nargs="+", default=["soccer", "default", "fast"], metavar="PRESET")
    args = parser.parse_args()
    play, rows = args.data / "soccer", []
    last = read_labels(play / "last.png")
    players = np.unique(last)[1:]
    for config in args.configs:
        with tempfile.TemporaryDirectory() as out:
            track = PHITRACK, "track", play / "video.mp4", "--init", play / "first.png", "--config", config
            clock_seconds(*track, "--out", out, "--end", 7)  # Compiles and builds, if this is the first run.
            seconds = clock_seconds(*track, "--out", out, "--force")
            masks = sorted(Path(out, "masks").glob("*.png"))
            found = read_labels(masks[-1])
        kept = sum(jaccard(found == label, last == label) >= KEPT for label in players)
        rows.append((config, seconds, len(masks) / seconds, f"{kept} of {len(players)}"))
    print_table(("Preset", "Seconds", "Frames/s", "Players kept"), rows, digits=1)


if __name__ == "__main__":
    main()
