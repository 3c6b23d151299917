"""The experiments on single images. A method has the same settings in every one of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.pictures import save_picture, titled
from experiments.subjects import DAMAGE, Family, generated, photographed
from phitrack import ShapeModel, load_settings, scenes, segment
from phitrack.metrics import jaccard, misclassification
from phitrack.segmentation import Segmentation
from phitrack.shape.selection import caim
from tables import print_table

FROM_THE_BOX = (
    "segment.start=box region.weight=0 edges.weight=0 solver.iterations=30 solver.step=20 solver.band=6 "
    "prior.weight=1 prior.adaptive=false"
)


class Method(NamedTuple):
    name: str
    settings: str
    uses_model: bool = False

    def __call__(self, still: scenes.Still, model: ShapeModel, evolution: bool = False) -> Segmentation:
        settings = load_settings("fast", self.settings.split())
        return segment(still.image, still.box, model if self.uses_model else None, settings, evolution=evolution)

    def error(self, stills: list[scenes.Still], model: ShapeModel) -> float:
        return float(np.mean([misclassification(self(still, model).mask, still.mask) for still in stills]))

    def with_prior(self) -> "Method":
        return Method(f"{self.name} + prior", self.settings, True)


GAC = Method("GAC", f"{FROM_THE_BOX} edges.weight=30 edges.sigma=1 edges.balloon=-0.3 solver.length=3")
CHAN_VESE = Method("Chan-Vese", f"{FROM_THE_BOX} chan_vese.weight=2 solver.length=1.5")
GAR = Method("GAR", f"{FROM_THE_BOX} region.weight=1 solver.length=1.5")
TEXTURE = Method("Texture", f"{FROM_THE_BOX} texture.weight=1 solver.length=1.5")
ZHAO = Method(
    "Zhao et al.",
    f"{CHAN_VESE.settings} edges.weight=3 edges.sigma=1 solver.regularity=0.4 prior.support=interior",
    uses_model=True,
)
ZHAO_BAND = Method("Zhao et al., in a band", f"{ZHAO.settings} prior.support=band", uses_model=True)
FAST = Method("phitrack, fast", "", uses_model=True)
COMPARED = (GAC, CHAN_VESE, ZHAO, ZHAO_BAND, FAST)


def aeroplane(pictures: Path, data: Path | None) -> None:
    """Rousson et al., figure 2: the evolution under the region term and the prior."""
    family = generated("aeroplane")
    model, still = ShapeModel.from_masks(family.training), family.stills[0]
    methods = (GAR, GAR.with_prior(), FAST)
    print_table(("Method", "ME"), [(method.name, method.error(family.stills, model)) for method in methods])
    box, *steps = GAR.with_prior()(still, model, evolution=True).evolution
    stages = {
        "The box": box,
        "The mean shape": steps[0],
        "Step 1": steps[1],
        f"Step {len(steps) - 1}, the last": steps[-1],
    }
    save_picture(pictures / "aeroplane.jpg", [[titled(title, still.image, *stage) for title, stage in stages.items()]])


def zebra(pictures: Path, data: Path | None) -> None:
    """Rousson et al., figure 5: texture, without and with a prior of three modes."""
    methods = (CHAN_VESE, TEXTURE, TEXTURE.with_prior(), FAST)
    _compare(pictures / "zebra.jpg", "zebra", methods, {"ME": DAMAGE["clean"]}, modes=3)


def body(pictures: Path, data: Path | None) -> None:
    """Zhao et al., figures 4 to 6: a body, occluded, and then under 40% salt-and-pepper noise too."""
    damage = {
        "clean": DAMAGE["clean"],
        "covered": lambda still: still.covered(0.72, 0.14),
        "covered, 40% noise": lambda still: still.covered(0.72, 0.14).noisy(0.4),
    }
    _compare(pictures / "body.jpg", "body", COMPARED, damage)


def ear(pictures: Path, data: Path | None) -> None:
    """Zhao et al., figure 7: a blurred ear."""
    _compare(pictures / "ear.jpg", "ear", COMPARED, {"blurred": lambda still: still.blurred(3)})


def face(pictures: Path, data: Path | None) -> None:
    """Zhao et al., figure 8: a face, clear and covered."""
    _compare(pictures / "face.jpg", "face", COMPARED, {"clean": DAMAGE["clean"], "covered": scenes.Still.covered})


def errors(pictures: Path, data: Path | None) -> None:
    """Zhao et al., table 4: misclassification error, on photographs if there are any."""
    methods, rows = (GAC, CHAN_VESE, GAR, ZHAO, ZHAO_BAND, GAR.with_prior(), FAST), []
    for family in _families(data):
        model = ShapeModel.from_masks(family.training)
        for kind, damage in DAMAGE.items():
            stills = [damage(still) for still in family.stills]
            rows.append((f"{family.name}, {kind}", *(method.error(stills, model) for method in methods)))
    print_table(("Images", *(method.name for method in methods)), rows)


def selection(pictures: Path, data: Path | None) -> None:
    """Zhao et al., tables 2 and 3: CAIM, against PCA to 0.98 and against as many leading modes as CAIM keeps."""
    rows, panels = [], []
    for family in (generated("body"), *_families(data)):
        pca = ShapeModel.from_masks(family.training)
        chosen = caim(pca)
        models = {"PCA": pca, "CAIM": chosen, "leading modes": pca.keep(range(len(chosen.modes)))}
        covered = [DAMAGE["covered"](still) for still in family.stills]
        for name, model in models.items():
            redrawn = float(np.mean([jaccard(model.reconstruct(still.mask), still.mask) for still in family.stills]))
            rows.append((f"{family.name}, {name}", len(model.modes), redrawn, FAST.error(covered, model)))
            if family.name == "body":
                found = FAST(covered[1], model)
                panels.append(titled(f"{name}: {len(model.modes)}", covered[1].image, found.outline, found.projection))
    print_table(("Model", "Modes", "J of unseen shapes, redrawn", "ME, covered"), rows)
    save_picture(pictures / "selection.jpg", [panels])


def _families(data: Path | None) -> list[Family]:
    return photographed(data) if data else [generated("ear"), generated("face")]


def _compare(picture: Path, subject: str, methods: tuple[Method, ...], damage: dict, modes: int | None = None) -> None:
    family = generated(subject)
    model = ShapeModel.from_masks(family.training, modes=modes)
    damaged = [[harm(still) for still in family.stills] for harm in damage.values()]
    print_table(
        ("Method", *damage), [(method.name, *(method.error(each, model) for each in damaged)) for method in methods]
    )
    panels = []
    for still, *_ in damaged:
        results = {method.name: method(still, model) for method in methods}
        panels.append([titled(name, still.image, each.outline, each.projection) for name, each in results.items()])
    save_picture(picture, panels)
