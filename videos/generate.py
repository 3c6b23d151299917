"""Draw the clips in this folder again: python videos/generate.py"""

import shutil
import tempfile
from pathlib import Path

from PIL import Image

from phitrack import scenes

FOLDER = Path(__file__).parent
CLIPS = {
    "runner": scenes.runner(frames=40),
    "obstacle": scenes.runner(obstacle="board"),
    "crossing": scenes.crossing(),
}

for name, scene in CLIPS.items():
    with tempfile.TemporaryDirectory() as truth:
        scene.save(FOLDER / f"{name}.mp4", truth, crf=21)
        shutil.copy(Path(truth) / "00000.png", FOLDER / f"{name}.png")

(FOLDER / "runner_shapes").mkdir(exist_ok=True)
for index, mask in enumerate(scenes.runner_masks()):
    Image.fromarray(mask).save(FOLDER / f"runner_shapes/{index:02}.png")
