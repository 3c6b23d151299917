"""Each command on a small and a large generated input, beside a plain script for the same job.

    python benchmarks/commands.py

Times are by the clock, from start to exit, so run it on an idle machine. CSRT needs uv.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from peers import CSRT, SCRIPTS
from phitrack import scenes
from phitrack.io import write_labels
from phitrack.scenes.heart import Heart
from phitrack.tracking import warm_up
from tables import PHITRACK, Race, clock_seconds, print_races

CLIPS = {
    "40 frames of 240p": scenes.runner(frames=40, shape=(240, 426)),
    "150 frames of 1080p": scenes.runner(frames=150, shape=(1080, 1920)),
    "60 frames of 4K": scenes.runner(frames=60, shape=(2160, 3840)),
    "100 frames of 1080p, 22 objects": scenes.match(22, 100, (1080, 1920), height=50),
}
HEARTS = {"8 slices of 20 phases": Heart(), "14 slices of 30 phases, 256²": Heart(slices=14, phases=30, size=256)}


def race(task: str, given: str, ours: str, peer: str, *theirs: object) -> Race:
    """What takes only a moment is run three times."""
    commands = (PHITRACK, *task.split(), *ours.split(), "--force"), theirs
    times = [clock_seconds(*command) for command in commands]
    times = [min(t, clock_seconds(*each, passes=2)) if t < 3 else t for t, each in zip(times, commands, strict=True)]
    return Race(f"`{task}`", given, times[0], peer, times[1])


def clips() -> Iterator[Race]:
    for number, (name, scene) in enumerate(CLIPS.items()):
        run, truth, first = f"run{number}", f"truth{number}", scene[0]
        scene.save("clip.mp4", truth)
        write_labels("first.png", first.labels)
        options = f"clip.mp4 --init first.png --out {run}" + " --config soccer" * int(first.labels.max() > 1)
        yield race("track", name, options, "CSRT, drawing its boxes", *CSRT, "clip.mp4", "first.png", "boxes.mp4")
        masks = f"{run}/masks"
        yield race("evaluate", name, f"{run} {truth}", "J and F by dilation", *SCRIPTS, "evaluate", masks, truth)
        if first.labels.max() == 1:
            Image.fromarray(first.image).save("still.jpg", quality=92)
            box = ",".join(map(str, scenes.Still(first.image, first.visible()).box))
            options = f"still.jpg --box {box} --out still"
            yield race("segment", name.split()[-1], options, "GrabCut", *SCRIPTS, "segment", "still.jpg", box)


def models() -> Iterator[Race]:
    for count in (10, 5000):
        Path(folder := f"masks{count}").mkdir()
        for number, mask in enumerate(scenes.runner_masks(count)):
            write_labels(f"{folder}/{number}.png", mask)
        peer = "SciPy and numpy, without registration", *SCRIPTS, "model", folder
        yield race("model build", f"{count:,} masks", f"{folder} --out model.npz", *peer)


def studies() -> Iterator[Race]:
    for name, heart in HEARTS.items():
        study, starts = Path(f"study{heart.size}"), Path(f"starts{heart.size}")
        starts.mkdir()
        for level, files in enumerate(heart.save(study)):
            write_labels(starts / f"{files[0].stem}.png", heart.cavity(level, 0))
        peer = "pydicom and Chan-Vese: masks alone", *SCRIPTS, "cardiac", study, starts, heart.phases
        yield race("cardiac", name, f"{study} --init {starts} --out heart", *peer)


if __name__ == "__main__":
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print_races(sorted([*clips(), *models(), *studies()], key=lambda each: each.task), "s")
