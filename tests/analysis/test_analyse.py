"""The analysis of generated scenes, whose period and speed are exact, and of real walkers."""

import base64
import csv
import json
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

import phitrack
from files.media import contents, save
from phitrack import InputError, ShapeModel, scenes
from phitrack.analysis import Scale, analyse
from phitrack.annotation import Project
from phitrack.io import open_source
from phitrack.metrics import jaccard
from phitrack.scenes import figures
from phitrack.scenes.scene import FPS, Prop, Scene
from phitrack.scenes.soccer import GAIT_FRAMES, PACE

STEP_S, SPEED = GAIT_FRAMES / 2 / FPS, PACE * 120 * FPS  # Of a runner 120 pixels tall.
QUIET = ["outputs.overlay=false", "outputs.plot=false"]


def outlined(folder, scene):
    """A run in which every frame is a keyframe."""
    folder.mkdir(exist_ok=True)
    scene.save(folder / "clip.mp4", folder / "truth")
    return phitrack.track(folder / "clip.mp4", folder / "run", init=folder / "truth", config="fast", overrides=QUIET)


def drawn(folder, masks, fps=25):
    """The same for a white object on a blank ground."""
    for frame, mask in enumerate(masks):
        save(folder / f"frames/{frame}.png", mask.astype(np.uint8) * 255)
    return phitrack.track(
        folder / "frames", folder / "run", init=folder / "frames", config="fast", overrides=QUIET, fps=fps
    )


def disc(x, y, radius):
    rows, columns = np.ogrid[:120, :160]
    return np.hypot(columns - x, rows - y) < radius


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("runner"), scenes.runner(frames=45)
    scene.save(folder / "runner.mp4")
    init = save(folder / "first.png", scene[0].labels)
    return phitrack.track(folder / "runner.mp4", folder / "runner", init=init, config="fast", overrides=QUIET)


@pytest.fixture(scope="module")
def stocky(tmp_path_factory):
    """A broader, slower player who runs to the left."""

    def props(n):
        return [Prop(1, figures.player(n / 26, build=1.35), (300 - 4 * n, 200), 100, mirrored=True)]

    return outlined(tmp_path_factory.mktemp("stocky"), Scene(40, (240, 426), props, pan=-3))


def test_a_tracked_runner_under_a_moving_camera(runner):
    (subject,) = analyse(runner.folder, scale="120px=1.8m").subjects
    cycle, motion = subject.cycle, subject.motion
    assert (cycle.of, motion.unit) == ("shape", "m")
    assert cycle.period_s == pytest.approx(STEP_S, rel=0.01)
    assert cycle.strength > 0.7
    assert np.ptp(np.unwrap(cycle.phase - subject.times / STEP_S, period=1)) < 0.05
    assert motion.mean_speed == pytest.approx(SPEED * 0.015, rel=0.02)
    assert motion.x[40] - motion.x[0] == pytest.approx(40 / FPS * SPEED * 0.015, rel=0.02)
    assert abs(motion.y[40] - motion.y[0]) < 0.03
    assert np.array_equal(subject.coefficients[7], list(runner.rows())[7].coefficients)


def test_a_board_that_hides_the_legs_for_a_while_does_not_hide_the_cycle(tmp_path):
    scene = scenes.runner(obstacle="board")
    scene.save(tmp_path / "a.mp4")
    init = save(tmp_path / "a.png", scene[0].labels)
    run = phitrack.track(tmp_path / "a.mp4", tmp_path / "run", init=init, config="fast", overrides=QUIET)
    assert analyse(run, fixed_camera=True).subjects[0].cycle.period_s == pytest.approx(STEP_S, rel=0.02)


def test_the_mean_cycle_draws_each_frames_shape(stocky):
    cycle = analyse(stocky).subjects[0].cycle
    for frame in range(13):
        mask = stocky.masks[frame] > 0
        rows, columns = np.nonzero(mask)
        overlaps = [jaccard(each.moved(columns.mean(), rows.mean()).mask(mask.shape), mask) for each in cycle.outlines]
        assert max(overlaps) > 0.8
        assert abs((np.argmax(overlaps) / 12 - cycle.phase[frame] + 0.5) % 1 - 0.5) < 0.09


def test_a_beating_disc_has_its_phase_zero_when_it_is_largest(tmp_path):
    beats = np.arange(70) / 21.5
    run = drawn(tmp_path, [disc(80, 60, 30 + 6 * np.cos(2 * np.pi * beat)) for beat in beats], fps=30)
    (subject,) = analyse(run).subjects
    assert subject.cycle.period_s == pytest.approx(21.5 / 30, rel=0.01)
    assert np.abs((subject.cycle.phase - beats + 0.5) % 1 - 0.5).max() < 0.03
    assert [subject.cycle.outlines[at].area for at in (0, 6)] == pytest.approx(np.pi * np.square([36, 24]), rel=0.05)


def test_a_blank_background_needs_the_word_that_the_camera_stood_still(tmp_path):
    run = drawn(tmp_path, [disc(20 + 1.7 * frame, 60, 14) for frame in range(90)])  # At the end it leaves the frame.
    (unknown,), (known,) = (analyse(run, fixed_camera=still).subjects for still in (False, True))
    assert (unknown.motion, unknown.cycle, known.cycle) == (None, None, None)
    assert "fixed_camera" in unknown.no_motion
    assert known.motion.mean_speed == pytest.approx(1.7 * 25, rel=0.02)


def test_a_bouncing_ball_has_a_cycle_in_its_position(tmp_path):
    run = drawn(tmp_path, [disc(20 + 2 * n, 100 - 70 * abs(np.sin(np.pi * n / 16)), 12) for n in range(60)])
    cycle = analyse(run, fixed_camera=True).subjects[0].cycle
    assert (cycle.of, cycle.period_s) == ("position", pytest.approx(16 / 25, rel=0.01))
    assert abs(cycle.phase[16] - 0.5) < 0.05


def test_an_object_at_rest_stays_at_rest_while_the_camera_zooms_and_rolls(tmp_path):
    shot = Scene(1, (300, 400), lambda n: [Prop(1, figures.player(0.2), (240, 210), 90)], pan=0)[0]
    for n in range(25):
        camera = cv2.getRotationMatrix2D((200, 150), 0.4 * n, 1.1 + 0.015 * n)
        camera[0, 2] -= n
        save(tmp_path / f"frames/{n}.png", cv2.warpAffine(shot.image, camera, (400, 300)))
        save(tmp_path / f"masks/{n}.png", cv2.warpAffine(shot.labels * 255, camera, (400, 300)) > 127)
    run = phitrack.track(tmp_path / "frames", tmp_path / "run", init=tmp_path / "masks", config="fast", overrides=QUIET)
    motion = analyse(run).subjects[0].motion
    assert max(np.ptp(motion.x), np.ptp(motion.y)) < 1.5


def test_a_cut_is_no_step(tmp_path):
    first, second = scenes.runner(frames=12), scenes.runner(frames=12, seed=5)
    for n, shot in enumerate([*first, *second]):
        save(tmp_path / f"frames/{n}.png", shot.image if n < 12 else shot.image[::-1])
        save(tmp_path / f"masks/{n}.png", shot.labels if n < 12 else shot.labels[::-1])
    run = phitrack.track(
        tmp_path / "frames", tmp_path / "run", init=tmp_path / "masks", config="fast", overrides=QUIET, fps=FPS
    )
    motion = analyse(run).subjects[0].motion
    assert (motion.unmeasured, motion.mean_speed) == (1, pytest.approx(SPEED, rel=0.03))


def test_the_command_compares_two_runs_in_one_model(cli, runner, stocky, tmp_path):
    scales = "--scale", "120px=1.8m", "--scale", "0,02 m/px"
    done = cli("analyse", runner.folder, stocky.folder, "--out", tmp_path, *scales)
    assert re.search(r"runner: Its shape repeats every 0\.(40|39)\d s.* 2\.[67]\d m/s", done.stdout)
    first, second = json.loads((tmp_path / "analysis.json").read_text())["subjects"]
    assert second["cycle"]["period_s"] == pytest.approx(13 / FPS, rel=0.01)
    assert second["motion"]["mean_speed"] == pytest.approx(4 * FPS * 0.02, rel=0.02)
    assert (first["shared"]["mirrored"], second["shared"]["mirrored"]) == (False, True)
    apart = np.subtract(first["shared"]["mean"], second["shared"]["mean"])
    assert np.abs(apart).max() > 1
    model = ShapeModel.load(tmp_path / "shared_model.npz")
    with (tmp_path / "frames.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["clip"] for row in rows] == ["runner"] * 45 + ["run"] * 40
    for row, mask in ((rows[9], runner.masks[9] > 0), (rows[50], stocky.masks[5][:, ::-1] > 0)):
        coefficients = [float(value) for name, value in row.items() if name.startswith("lambda_")]
        assert jaccard(model.instance(coefficients, model.project(mask)[0], mask.shape), mask) > 0.8
    earlier = contents(tmp_path)
    assert "--force" in cli("analyse", runner.folder, "--out", tmp_path, fails=True).stderr
    assert contents(tmp_path) == earlier
    analyse(runner, tmp_path, frames=slice(5), force=True)
    assert not (tmp_path / "shared_model.npz").exists()


@pytest.fixture(scope="module")
def page(tmp_path_factory, runner):
    folder = tmp_path_factory.mktemp("page")
    with Project.create(folder / "a.phitrack", runner.folder) as project:
        project.update_object(1, name="<script>$x^$</script>")
    analysis = analyse(folder / "a.phitrack", folder / "out", objects=["1"], frames=slice(10, 40))
    assert analysis.subjects[0].cycle.period_s == pytest.approx(STEP_S, rel=0.02)
    return folder / "out/analysis.html"


def test_the_page_of_a_project_holds_its_overlay_and_keeps_names_as_text(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    assert "&lt;script&gt;$x^$" in text
    assert text.count("<script>") == 1
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="(.*?)"', text))
    (tmp_path / "overlay.mp4").write_bytes(base64.b64decode(re.search(r'video/mp4;base64,(.*?)"', text)[1]))
    assert len(open_source(tmp_path / "overlay.mp4")) == 30


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_marks_the_present_phase(page, tmp_path):
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", "--dump-dom", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert shown.count('<figure class="now">') == 1


def test_a_run_without_its_masks_or_its_video_still_has_its_cycle(stocky, tmp_path):
    clip = shutil.copy(stocky.source, tmp_path)
    overrides = [*QUIET, "outputs.masks=false"]
    run = phitrack.track(clip, tmp_path / "run", init=stocky.folder, config="fast", overrides=overrides)
    assert analyse(run).subjects[0].motion.mean_speed == pytest.approx(4 * FPS, rel=0.02)
    (tmp_path / "clip.mp4").unlink()
    (subject,) = analyse(run, tmp_path / "out").subjects
    assert subject.cycle.period_s == pytest.approx(13 / FPS, rel=0.01)
    assert "not at hand" in subject.no_motion


@pytest.mark.parametrize("text", ["240px=1.8m", "1,8 m = 240 pixels", "0.0075 m/px", "7.5e-3m/pixel", "133.333 px/m"])
def test_a_scale_as_people_type_it(text):
    assert Scale.parse(text) == (pytest.approx(0.0075, rel=1e-4), "m")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"scale": text}, "such as 240px=1.8m") for text in (0.01, "1.8m", "0px=1m", "5px=0m", "3px=4px", "1m/-2px")),
        ({"scale": ["1m/px", "2m/px"]}, "given 2 times"),
        ({"objects": [2]}, "runner: there is no object 2"),
        ({"frames": slice(45, None)}, "runner: no frame is in this range"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(runner, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        analyse(runner, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("clip", "step"), [("hike", 26.3), ("lucia", 16.1), ("car-turn", None), ("paragliding", None)])
def test_real_walkers_have_a_cycle_and_vehicles_have_none(data, sam2, tmp_path, clip, step):
    folder = data / "davis" / clip
    run = phitrack.track(folder / "video.mp4", tmp_path, init=folder / "masks/00000.png", overrides=QUIET)
    cycle = analyse(run, fixed_camera=True).subjects[0].cycle
    assert (cycle and cycle.period_s * run.fps) == (step and pytest.approx(step, rel=0.05))
