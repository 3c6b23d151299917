"""Both ventricles and the wall against the experts' labels of ACDC patients, on none of whom the network trained.

python benchmarks/cohort.py --data DIR [--weights WEIGHTS.npz]

Only the two labelled phases are at hand, so each study is a cycle of two images a slice. The settings were chosen on
two of every three patients, and the third is reported apart. Its failures led to the rules for a dilated right
ventricle, so it is not wholly unseen.
"""

from pathlib import Path

import numpy as np

from footage import data_parser
from phitrack.cardiac import analyse
from phitrack.cardiac.measures import MYOCARDIUM_G_PER_ML
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT
from phitrack.io.medical import Loop, Study, read_label_volume, read_volume
from phitrack.metrics import dice
from tables import print_table

ENDS = ("ed", "es")
ACDC_RIGHT, ACDC_WALL, ACDC_LEFT = 1, 2, 3
BAD_EF = 10  # points


def score(patient: Path, drawn: bool, overrides: list[str]) -> dict[str, float]:
    """Dice in 3-D and the errors of one patient, from no start or from the `drawn` end-diastole."""
    full, emptied = (read_volume(patient / f"{end}.nii.gz") for end in ENDS)
    truth = np.array([read_label_volume(patient / f"{end}_labels.nii.gz") for end in ENDS])
    step = float(np.linalg.norm(full.affine[:3, 2]))
    loops = tuple(map(Loop, np.stack([full.slices[0].images, emptied.slices[0].images], axis=1)))
    study = Study(loops, spacing_mm=full.spacing_mm, positions_mm=tuple(step * np.arange(len(loops))), cyclic=True)
    cavity, outer, right = (
        {(level, 0): mask for level, mask in enumerate(masks)} if drawn else None
        for masks in (truth[0] == ACDC_LEFT, truth[0] >= ACDC_WALL, truth[0] == ACDC_RIGHT)
    )
    analysis = analyse(study, cavity, outer, right=right, overrides=overrides)
    found, ours = np.zeros_like(truth), analysis.measures
    for structure, label in ((RIGHT, ACDC_RIGHT), (EPICARDIUM, ACDC_WALL), (CAVITY, ACDC_LEFT)):
        for (level, phase), outline in analysis.outlines[structure].items():
            found[phase, level][outline.mask(study.shape)] = label
    voxel_ml = step * np.prod(study.spacing_mm) / 1000
    right_ml, wall_ml, left_ml = (np.sum(truth == label, axis=(1, 2, 3)) * voxel_ml for label in (1, 2, 3))
    ef_error = abs(ours.ef_percent - 100 * (1 - left_ml[1] / left_ml[0]))

    def overlap(label: int, phases: tuple[int, ...] = (1,) if drawn else (0, 1)) -> float:
        return np.mean([dice(found[phase] == label, truth[phase] == label) for phase in phases])

    return {
        "Left, ED": overlap(ACDC_LEFT, (0,)),
        "Left, ES": overlap(ACDC_LEFT, (1,)),
        "Wall": overlap(ACDC_WALL),
        "Right": overlap(ACDC_RIGHT),
        "EF error": ef_error,
        "EDV error, %": 100 * abs(ours.edv_ml / left_ml[0] - 1),
        "Mass error, %": 100 * abs(ours.mass_g / (MYOCARDIUM_G_PER_ML * wall_ml[0]) - 1),
        "Right EF error": abs((ours.rv_ef_percent or 0) - 100 * (1 - right_ml[1] / right_ml[0])),
        "Flagged": bool(analysis.review_reasons),
        "Bad, not flagged": ef_error > BAD_EF and not analysis.review_reasons,
    }


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--weights", help="from `phitrack train-heart`, in place of the shipped ones")
    args = parser.parse_args()
    patients, rows = sorted((args.data / "cardiac/acdc").iterdir()), []
    others = np.arange(len(patients)) % 3 == 2
    for start, drawn in (("No start", False), ("End-diastole drawn", True)):
        scores = [score(each, drawn, [f"heart.weights={args.weights}"] if args.weights else []) for each in patients]
        values = np.array([list(each.values()) for each in scores], float)
        for name, chosen in (("tuned on", ~others), ("others", others)):
            rows.append([f"{start}: {chosen.sum()} {name}", *values[chosen].mean(axis=0)])
    print_table(["ACDC", *scores[0]], rows)


if __name__ == "__main__":
    main()
