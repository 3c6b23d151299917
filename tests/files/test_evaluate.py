import csv
import json
import math

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import directed_hausdorff

from files.media import save
from phitrack import metrics
from phitrack.errors import InputError
from phitrack.evaluation import evaluate


def square(left, top=40, side=20):
    mask = np.zeros((100, 200), bool)
    mask[top : top + side, left : left + side] = True
    return mask


EMPTY = square(0, side=0)


def test_a_shifted_square_scores_exactly():
    scores = metrics.score(square(55), square(50))
    assert (scores.j, scores.dice, scores.hausdorff_px, scores.misclassification) == pytest.approx((0.6, 0.75, 5, 0.5))


def test_the_boundary_tolerance_is_a_share_of_the_diagonal():
    assert metrics.boundary_f(square(52), square(50)) == 1  # 0.8% of 224 pixels rounds up to 2.
    assert 0.4 < metrics.boundary_f(square(53), square(50)) < 0.7
    assert metrics.boundary_f(square(150), square(50)) == 0


def test_empty_masks():
    assert metrics.score(EMPTY, EMPTY)[:4] == (1, 1, 1, 0)
    missed = metrics.score(EMPTY, square(50))
    assert (missed.j, missed.f, missed.misclassification) == (0, 0, 1)
    assert math.isnan(missed.hausdorff_px)


@pytest.mark.parametrize("seed", range(4))
def test_boundary_measures_agree_with_their_definitions_on_blobs_that_touch_the_edge(seed):
    noise = np.random.default_rng(seed).normal(size=(2, 90, 140))
    masks = [cv2.GaussianBlur(field, (0, 0), 6) > 0.04 for field in (noise[0], noise[0] + 0.5 * noise[1])]
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    a, b = (np.argwhere(mask > cv2.erode(mask.view(np.uint8), cross, borderValue=0)) for mask in masks)
    assert metrics.hausdorff(*masks) == pytest.approx(max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]))
    blocks = (cv2.morphologyEx(m.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((2, 2)), anchor=(0, 0)) for m in masks)
    a, b = map(np.argwhere, blocks)
    near = np.linalg.norm(a[:, None] - b, axis=2) <= 2
    precision, recall = near.any(axis=1).mean(), near.any(axis=0).mean()
    assert metrics.boundary_f(*masks) == pytest.approx(2 * precision * recall / (precision + recall))


def test_the_command_pairs_by_frame_number_and_scores_each_object(tmp_path, cli):
    for frame, shift in enumerate((0, 5, 5, 20)):
        save(tmp_path / f"masks/{frame:05}.png", (square(50 + shift) + 2 * square(120)).astype(np.uint8))
        save(tmp_path / f"truth/frame_{frame}.png", (square(50) + 2 * square(120)).astype(np.uint8))
    folders = tmp_path / "masks", tmp_path / "truth"
    said = json.loads(cli("evaluate", *folders, "--davis", "--json", "--csv", tmp_path / "scores.csv").stdout)
    assert (said["frames"], said["objects"]["1"]["j"], said["mean"]["j"]) == pytest.approx((2, 0.6, 0.8))
    with (tmp_path / "scores.csv").open() as file:
        assert [row["hausdorff_px"] for row in csv.DictReader(file)] == ["5.0", "5.0", "0.0", "0.0"]
    assert cli("evaluate", *folders).stdout.splitlines()[1].split()[:3] == ["1", "4", "0.550"]


def test_frames_without_a_mask_score_as_empty_and_stills_pair_by_name(tmp_path, caplog):
    for name in ("horse", "ear", "cow"):
        save(tmp_path / f"truth/{name}.png", square(50))
    save(tmp_path / "masks/ear.png", square(50).astype(np.uint8) * 4)
    scores = evaluate(tmp_path / "masks", tmp_path / "truth", merge=True)[1]
    assert {name: each.j for name, each in scores.items()} == {"cow": 0, "ear": 1, "horse": 0}
    assert "2 of 3 frames have no mask" in caplog.text


def test_masks_of_another_size_are_refused(tmp_path):
    with pytest.raises(InputError, match="the mask is 200x50"):
        evaluate(save(tmp_path / "a.png", square(50)[:50]), save(tmp_path / "b.png", square(50)))
