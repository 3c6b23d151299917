"""`phitrack train-heart`"""

from pathlib import Path
from typing import Annotated

import typer

from phitrack_apps.cli.options import Force
from phitrack_apps.cli.progress import progress_bar


def train_heart(
    out: Annotated[Path, typer.Option(metavar="WEIGHTS.npz", help="The file to write.")],
    studies: Annotated[
        list[Path] | None, typer.Argument(help="Folders in which each NAME.nii.gz has its NAME_labels.nii.gz.")
    ] = None,
    sunnybrook: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Train anew, on the Sunnybrook data in this folder.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="By default 600 for tuning, and 10000 anew.")] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32, help="The same seed gives the same weights on one machine.")
    ] = 0,
    force: Force = False,
) -> None:
    """Tune the heart network on your own labelled studies, or rebuild its weights. Needs PyTorch."""
    from phitrack.cardiac.training.run import train

    with progress_bar("Training", "steps") as progress:
        count = train(out, studies or (), sunnybrook, steps, seed, force, progress)
    typer.echo(f"Learnt from {count} images. Use the weights with: phitrack cardiac STUDY --weights {out} --out DIR")
