import numpy as np
import pytest

from phitrack import Tracker, load_settings, scenes, segment
from phitrack.geometry import Window, signed_distance
from phitrack.metrics import jaccard
from phitrack.terms import View
from phitrack.terms.chan_vese import ChanVese
from phitrack.terms.edges import Edges
from phitrack.terms.texture import diffuse, texture_features

ROWS, COLUMNS = np.indices((90, 90))
DISC = np.hypot(ROWS - 45, COLUMNS - 45) < 26


def only(*overrides):
    return load_settings(
        "default",
        ["segment.start=box", "region.weight=0", "edges.weight=0", "solver.step=20", "solver.band=14", *overrides],
    )


def view_of(grey):
    image = np.dstack([np.array(grey, np.uint8)] * 3)
    return View(image, Window(0, 0, 1, *image.shape[1::-1]), image, signed_distance(image[..., 0] > 100))


@pytest.mark.parametrize(("inside", "forces"), [(1, [-2, 0, 2]), (2, [-4, -0.5, 2])])
def test_the_chan_vese_force_is_the_difference_of_squared_misfits(inside, forces):
    settings = load_settings("default", ["chan_vese.weight=2", f"chan_vese.inside={inside}"])
    term, view = ChanVese(settings.chan_vese, settings.region), view_of([[0, 100, 200]])
    term.learn(view, np.float32([[0, 0, 1]]), np.float32([[1, 0, 0]]), keyframe=True)
    assert term.evidence(view).force[0] == pytest.approx(forces, abs=1e-3)


def test_g_is_low_on_an_edge_and_stops_the_balloon_there():
    settings = load_settings("default", ["edges.weight=5", "edges.sigma=1", "edges.balloon=-2"])
    evidence = Edges(settings.edges).evidence(view_of(200 * (COLUMNS >= 45)))
    assert evidence.edge[9, 44] < 0.01 and evidence.edge[9, 10] == 1
    assert evidence.force[9, [10, 44]] == pytest.approx([-2, 0], abs=0.02)


def test_the_texture_features_of_a_ramp():
    assert texture_features(3 * COLUMNS + 4 * ROWS)[1, 1] == pytest.approx([7, 9 / 5, 16 / 5, 12 / 5])


def test_diffusion_flattens_noise_and_keeps_edges_and_means():
    noisy = (100 * DISC[..., None] + np.random.default_rng(0).normal(0, 10, (90, 90, 4))).astype(np.float32)
    smooth = diffuse(noisy, 60)
    assert smooth.mean((0, 1)) == pytest.approx(noisy.mean((0, 1)), abs=0.05)
    assert smooth[35:55, 35:55].std() < 2
    assert (smooth[45, 67] - smooth[45, 74]).min() > 70


@pytest.mark.parametrize(
    "term",
    [
        ["chan_vese.weight=3"],
        ["edges.weight=30", "edges.sigma=1", "edges.balloon=-0.3", "solver.length=3", "solver.band=6"],
    ],
)
def test_each_term_alone_takes_the_box_to_a_disc(term):
    image = (70 + 100 * DISC + np.random.default_rng(0).normal(0, 4, DISC.shape)).astype(np.uint8)
    assert jaccard(segment(image, (12, 12, 66, 66), config=only("solver.iterations=30", *term)).mask, DISC) > 0.92


def test_texture_separates_what_has_the_same_grey_levels():
    image = (128 + 80 * np.sin(np.where(DISC, COLUMNS, ROWS) * 1.3)).astype(np.uint8)
    found = {
        term: segment(image, (12, 12, 66, 66), config=only("solver.iterations=20", f"{term}.weight=1")).mask
        for term in ("texture", "chan_vese")
    }
    assert jaccard(found["texture"], DISC) > 0.85 > 0.7 > jaccard(found["chan_vese"], DISC)


@pytest.mark.parametrize("term", ["chan_vese", "texture", "edges"])
def test_each_term_joins_the_frame_loop(term):
    scene = scenes.runner(4)
    plain, joined = (Tracker(config=load_settings("default", extra)) for extra in ([], [f"{term}.weight=0.5"]))
    for tracker in (plain, joined):
        tracker.start(scene.images[0], scene.visible()[0])
    without, result = ([tracker.step(image) for image in scene.images[1:]][-1] for tracker in (plain, joined))
    assert result.area != without.area
    assert jaccard(result.mask, scene.visible()[-1]) > 0.6
