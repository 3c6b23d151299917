"""The left ventricle against experts' contours: cine MR, no start, the paper's noisy cycle, and echo.

python benchmarks/cardiac.py --data DIR [--figure docs/images/cardiac-cycle.jpg]
"""

import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from footage import data_parser
from peers.scripts import chan_vese_step, optical_flow_step, round_the_cycle
from phitrack import Tracker, segment
from phitrack.cardiac import analyse, measure, read_contours, read_study, track_slice
from phitrack.cardiac.starts import PlacedMasks, read_epicardia
from phitrack.cardiac.structures import CAVITY
from phitrack.geometry import Outline, Window
from phitrack.io.medical import Study, open_loop, read_label_volume
from phitrack.io.overlay import canvas_of, draw_contours
from phitrack.metrics import dice
from phitrack.scenes.heart import Heart
from phitrack.settings import load_settings
from tables import PHITRACK, print_table

PlacedOutlines = dict[tuple[int, int], Outline]

NO_NETWORK = ("heart.network=0", "heart.pool=1")
FLOW_ALONE = (
    "heart.network=0",
    "heart.pool=0",
    "heart.wall=0",
    "prior.enabled=false",
    "prior.recent=1",
    "solver.length=0",
)
REGIONS_ALONE = (
    *FLOW_ALONE,
    "prior.recent=0",
    "motion.flow=false",
    "region.weight=1",
    "solver.length=0.5",
    "solver.step=1",
)
RED, YELLOW, GREEN = (255, 56, 56), (255, 220, 0), (40, 220, 110)


@dataclass(frozen=True)
class Patient:
    study: Study
    ed: PlacedMasks
    es: PlacedMasks
    epicardia: PlacedMasks

    @classmethod
    def read(cls, folder: Path) -> "Patient":
        study = read_study(folder / "dicom")
        ed, es = (read_contours(folder / name, study).cavities for name in ("ed", "es"))
        return cls(study, ed, es, read_epicardia([folder / "ed_epi"], study))

    @property
    def expert_ef(self) -> float:
        return float(100 * (1 - np.sum(list(self.es.values())) / np.sum(list(self.ed.values()))))

    def dices(self, found: PlacedOutlines, truth: PlacedMasks) -> list[float]:
        """A slice that was not found scores 0."""
        return [dice(found.get(place, Outline.empty()).mask(mask.shape), mask) for place, mask in truth.items()]


def tracked(patient: Patient, overrides: tuple[str, ...] = ()) -> PlacedOutlines:
    return analyse(patient.study, patient.ed, config="cardiac", overrides=overrides).outlines[CAVITY]


def by_peer(patient: Patient, method: Callable) -> PlacedOutlines:
    found = {}
    for (level, start), mask in patient.ed.items():
        images = np.roll(patient.study.slices[level].images, -start, 0)
        for step, inside in enumerate(round_the_cycle(images, mask, method)):
            found[level, (start + step) % patient.study.phases] = Outline.from_mask(inside)
    return found


def score(patients: list[Patient], method: Callable[[Patient], PlacedOutlines]) -> list[str]:
    """End-systolic Dice, each study's error of ejection fraction, and seconds per study."""
    dices, errors, seconds = [], [], 0.0
    for patient in patients:
        start = time.process_time()
        found = method(patient)
        seconds += time.process_time() - start
        dices += patient.dices(found, patient.es)
        errors.append((measure(patient.study, found).ef_percent or 0) - patient.expert_ef)
    each = ", ".join(f"{error:+.1f}" for error in errors)
    return [f"{np.mean(dices):.3f}", f"{np.mean(np.abs(errors)):.1f} ({each})", f"{seconds / len(patients):.1f}"]


def from_contours(patients: list[Patient]) -> None:
    methods = {
        "`cardiac`": tracked,
        "the same without the shape model": partial(tracked, overrides=("prior.weight=0",)),
        "the same without the network": partial(tracked, overrides=NO_NETWORK),
        "flow alone": partial(tracked, overrides=FLOW_ALONE),
        "geodesic active regions alone": partial(tracked, overrides=REGIONS_ALONE),
        "scikit-image's morphological Chan-Vese": partial(by_peer, method=chan_vese_step),
        "scikit-image's Lucas-Kanade flow": partial(by_peer, method=optical_flow_step),
    }
    header = ["From end-diastolic contours", "Dice, end-systole", "EF error, points", "CPU s per study"]
    print_table(header, [[name, *score(patients, method)] for name, method in methods.items()])


def from_no_start(patients: list[Patient]) -> None:
    rows = []
    for number, patient in enumerate(patients, 1):
        study = patient.study
        analysis = analyse(study)
        found, ours = analysis.outlines[CAVITY], analysis.measures
        inner, outer = (
            {at: Outline.of(each) for at, each in masks.items()}
            for masks in (patient.ed | patient.es, patient.epicardia)
        )
        expert = measure(study, inner, epicardia=outer)
        walls = patient.dices(dict(analysis.epicardia), patient.epicardia)
        rows.append([
            str(number),
            f"{len({level for level, _ in found})} ({len(patient.ed)})",
            *(f"{np.mean(patient.dices(found, truth)):.3f}" for truth in (patient.ed, patient.es)),
            f"{np.mean(walls):.3f}",
            f"{ours.ef_percent:.1f} ({patient.expert_ef:.1f})",
            f"{ours.edv_ml:.0f} ({expert.edv_ml:.0f})",
            f"{ours.mass_g:.0f} ({expert.mass_g:.0f})",
        ])  # fmt: skip
    print_table(
        ["No start: study", "Slices", "Dice, ED", "Dice, ES", "Dice, epicardium", "EF, %", "EDV, mL", "Mass, g"], rows
    )


def corrupted(patient: Patient, kind: str) -> Patient:
    rng, loops = np.random.default_rng(0), []
    for loop in patient.study.slices:
        images = loop.images
        if kind == "Gaussian noise":  # a quarter of the blood's grey
            blood = np.median(images[0][next(iter(patient.ed.values()))])
            images = (images + rng.normal(0, blood / 4, images.shape)).clip(0, 255)
        elif kind == "40% salt and pepper":
            draw = rng.random(images.shape)
            images = np.where(draw < 0.2, 0, np.where(draw < 0.4, 255, images))
        loops.append(replace(loop, images=images.astype(np.uint8)))
    return replace(patient, study=replace(patient.study, slices=tuple(loops)))


def noisy_cycle(patients: list[Patient], figure: Path | None) -> None:
    """Rousson et al., figure 3."""
    kinds = {
        kind: [corrupted(each, kind) for each in patients]
        for kind in ("clean", "Gaussian noise", "40% salt and pepper")
    }
    rows = [
        [kind, *score(damaged, tracked)[:2], *score(damaged, partial(tracked, overrides=REGIONS_ALONE))[:2]]
        for kind, damaged in kinds.items()
    ]
    print_table(["Images", "Dice", "EF error", "Dice, regions alone", "EF error, regions alone"], rows)
    if figure:
        picture = draw_cycle([damaged[-1] for damaged in kinds.values()])
        cv2.imwrite(str(figure), picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])


def draw_cycle(versions: list[Patient]) -> np.ndarray:
    """A row of the contour's evolution in the first frame, then a row through the cycle for each version."""
    clean = versions[0]
    (level, start), mask = sorted(clean.ed.items())[len(clean.ed) // 3]
    box = Outline.from_mask(mask).box
    window = Window.around(box, 0.3, 150**2, finest=0.1)
    gain = 255 / np.percentile(window.crop(clean.study.slices[level].images[start]), 99)

    def tile(image: np.ndarray, *drawn: tuple[Outline | None, tuple[int, int, int]]) -> np.ndarray:
        canvas = canvas_of(cv2.convertScaleAbs(window.crop(image), alpha=gain))
        for outline, colour in drawn:
            draw_contours(canvas, map(window.to_grid, outline.contours() if outline else []), colour)
        return canvas

    first = clean.study.slices[level].images[start]
    loose = (box[0] - 4, box[1] - 4, box[2] + 8, box[3] + 8)
    stages = segment(first, loose, CAVITY.model, evolution=True).evolution
    shown = [stages[index] for index in np.linspace(0, len(stages) - 1, 6).round().astype(int)]
    rows = [[tile(first, (stage.projection, YELLOW), (stage.outline, RED)) for stage in shown]]
    systole = next(phase for at, phase in clean.es if at == level)
    phases = np.interp(range(6), [0, 2, 6], [0, (systole - start) % clean.study.phases, clean.study.phases])
    for patient in versions:
        results, images = (
            track_slice(patient.study, level, {start: mask}, "cardiac"),
            patient.study.slices[level].images,
        )
        expert = {systole: Outline.from_mask(clean.es[level, systole])}
        rows.append([
            tile(images[at], (expert.get(at), GREEN), (results[at].projection, YELLOW), (results[at].outline, RED))
            for at in (start + phases.round().astype(int)) % clean.study.phases
        ])  # fmt: skip
    return np.vstack([np.hstack(row) for row in rows])


def echo(folder: Path) -> None:
    loop, labels = sorted(folder.glob("*.nii.gz"))
    images, truth, rows = open_loop(loop).images, read_label_volume(labels) == 1, []
    variants = {"`echo`": ("echo", ()), "flow alone": ("echo", FLOW_ALONE), "`fast`": ("fast", ())}
    for name, (preset, overrides) in variants.items():
        row = [name]
        for way in (1, -1):
            frames, masks = images[::way], truth[::way]
            tracker = Tracker(config=load_settings(preset, overrides))
            tracker.start(frames[0], masks[0])
            dices = [dice(tracker.step(frame).mask, mask) for frame, mask in zip(frames[1:], masks[1:], strict=True)]
            row += [f"{np.mean(dices):.3f}", f"{dices[-1]:.3f}"]
        rows.append(row)
    print_table(["Echo", "From ED: mean Dice", "at ES", "From ES: mean Dice", "at ED"], rows)


def speed() -> None:
    """The command, from a DICOM folder to the report."""
    with TemporaryDirectory() as scratch:
        study, out, seconds = Path(scratch, "study"), Path(scratch, "out"), []
        Heart(slices=12, phases=25, size=256).save(study)
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([PHITRACK, "cardiac", study, "--out", out, "--force"], check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
    print_table(["Folder to report", "Seconds, best of 3"], [["300 images of 256², no start", min(seconds)]], 1)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--figure", type=Path, help="where to draw the paper's experiment")
    args = parser.parse_args()
    speed()
    cv2.setNumThreads(1)
    patients = [Patient.read(folder) for folder in sorted((args.data / "cardiac/sunnybrook").iterdir())]
    tracked(replace(patients[0], ed=dict([next(iter(patients[0].ed.items()))])))  # Loads the kernels, untimed.
    from_contours(patients)
    from_no_start(patients)
    noisy_cycle(patients, args.figure)
    echo(args.data / "cardiac/echo")


if __name__ == "__main__":
    main()
