"""`phitrack train-heart` as one function."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from phitrack.cardiac.training.augmentation import Example, augmented
from phitrack.cardiac.training.examples import generated, sunnybrook_examples
from phitrack.cardiac.training.studies import labelled_studies
from phitrack.errors import InputError
from phitrack.io.destination import check_file, check_inputs, replacing
from phitrack.networks.heart import load_weights, save_weights
from phitrack.progress import Progress

BATCH = 16
STEPS_ANEW, STEPS_TUNING = 10000, 600
FRESH_EVERY = 2  # steps between new generated slices, which take longer to draw than to learn from
FIRST_SLICES = 30  # for each generated image of a batch


def train(
    out: Path,
    studies: Sequence[Path] = (),
    sunnybrook: Path | None = None,
    steps: int | None = None,
    seed: int = 0,
    force: bool = False,
    progress: Progress | None = None,
) -> int:
    """Write weights to `out`, and return the number of real images that they learnt from.

    Given the folder of the `sunnybrook` data, the network is trained anew. Otherwise the shipped weights are tuned on
    the folders of labelled `studies`. The same `steps` and `seed` give the same weights on the same processor and
    number of threads. `force` replaces `out`, and `progress` is called with the steps done and their total.
    """
    if not studies and not sunnybrook:
        raise InputError("name folders of labelled studies to tune the network on, or `sunnybrook` to train it anew")
    check_file(out, force)
    check_inputs([out], [*studies, sunnybrook], out)
    if not find_spec("torch"):
        raise InputError("training needs PyTorch: install phitrack[train]")
    real = [*labelled_studies(studies), *(sunnybrook_examples(sunnybrook) if sunnybrook else ())]

    from phitrack.cardiac.training.fitting import fit

    start = None if sunnybrook else load_weights()
    # A lab's own convention should prevail over the generated slices', which then only keep the network general.
    batches = _batches(real, BATCH * 7 // 8 if start else BATCH // 2, np.random.default_rng(seed))
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as draft:
        draft.touch()  # A folder that cannot be written to should not cost an hour.
        save_weights(draft, fit(batches, steps or (STEPS_TUNING if start else STEPS_ANEW), seed, start, progress))
    return len(real)


def _batches(real: list[Example], count: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each has `count` real images, and the rest generated."""
    drawn = [generated(rng) for _ in range(FIRST_SLICES * (BATCH - count))]
    while True:
        drawn.append(generated(rng))
        for _ in range(FRESH_EVERY):
            chosen = [pool[rng.integers(len(pool))] for pool in [real] * count + [drawn] * (BATCH - count)]
            images, allowed = zip(*(augmented(example, rng) for example in chosen), strict=True)
            yield np.array(images), np.array(allowed)
