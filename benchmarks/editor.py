"""Each feature of the editor, from a key or mouse event until the window is painted.

    python benchmarks/editor.py                         240p to 4K, 1 and 22 objects, and a cardiac study
    python benchmarks/editor.py --case 1080 1 10000     one clip: its height, objects and frames

Moving about is timed beside a bare OpenCV viewer, and the rest beside the same calls from Python, without a window.
"""

import argparse
import resource
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PySide6.QtCore import QCoreApplication, QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from phitrack.annotation import Project
from phitrack.annotation.tools import stroke_mask
from phitrack.io import read_labels
from phitrack.scenes.heart import Heart
from phitrack.tracking import warm_up
from phitrack_apps.gui.application import application
from phitrack_apps.gui.editor.exporting import ExportDialog
from phitrack_apps.gui.editor.window import EditorWindow
from screen import Case, Viewer, apart, need_display, until, wait
from tables import Race, print_races, print_table

CASES = Case(240, 1, 500), Case(1080, 22, 60), Case(2160, 1, 60)
KEY_REPEAT_S = 1 / 25
STEPS, JUMPS, EDITS = 40, 7, 3
LEFT = Qt.MouseButton.LeftButton
Times = dict[str, list[float]]


def timed(action: Callable[..., object], *args: object, done: Callable[[], object] = lambda: True) -> float:
    """Milliseconds until all that the action changed has been painted, then a pause as between two key repeats."""
    start = time.perf_counter()
    action(*args)
    until(done)
    for _ in range(3):  # a seek and its repaint are each put off to the next turn of the loop
        QCoreApplication.processEvents()
    elapsed = time.perf_counter() - start
    wait(max(KEY_REPEAT_S - elapsed, 0))
    return 1000 * elapsed


class User:
    def __init__(self, path: Path) -> None:
        self.window = EditorWindow(Project.open(path))
        self.state, self.view = self.window.state, self.window.canvas.viewport()
        self.window.show()
        self.window.activateWindow()
        until(self.window.isActiveWindow)

    def press(self, *keys: str) -> None:
        for key in (QKeySequence(key)[0] for key in keys):
            QTest.keyClick(self.window.canvas, key.key(), key.keyboardModifiers())

    def draw(self, points: np.ndarray) -> list[float]:
        """The time of each move of the pen, which is left down."""
        first, *rest = (self.window.canvas.to_screen().map(QPointF(*point)).toPoint() for point in points.tolist())
        QTest.mousePress(self.view, LEFT, pos=first)
        return [timed(QTest.mouseMove, self.view, place) for place in rest]

    def lift(self) -> None:
        QTest.mouseRelease(self.view, LEFT)

    def jump(self, frame: int) -> float:
        wait(0.5)
        timeline = self.window.transport.timeline
        x = round(timeline.x_of(frame + 0.5))
        click = partial(QTest.mouseClick, timeline, LEFT, pos=QPoint(x, 30))
        return timed(click, done=lambda: self.state.frame == timeline.frame_at(x))

    def export(self) -> float:
        self.press("Ctrl+E")
        dialog = self.window.findChild(ExportDialog)
        dialog.format.setCurrentIndex(dialog.format.findData("report" if self.window.cardiac else "coco"))
        said = self.window.statusBar().currentMessage
        return timed(QTest.keyClick, dialog.path, Qt.Key.Key_Return, done=lambda: "Exported" in said())

    def idle(self) -> bool:
        return not (self.window.tracking.running or (self.window.cardiac and self.window.cardiac.measuring))


def prepare(case: Case, folder: Path) -> None:
    case.film(folder)
    labels = read_labels(folder / "first.png")
    with Project.create(folder / "window.phitrack", folder / "clip.mp4") as project:
        for label in range(1, case.objects + 1):
            project.set_keyframe(project.add_object(), 0, labels == label)
    shutil.copy(folder / "window.phitrack", folder / "bare.phitrack")


def drawings(project: Project) -> tuple[np.ndarray, np.ndarray]:
    """A box's corners round the first object, and a line from its middle outwards."""
    points = np.concatenate(project.contours(1, 0))
    low, high = points.min(axis=0), points.max(axis=0)
    return np.array([low, high]) + [[-0.05], [0.05]] * (high - low), np.linspace((low + high) / 2, high, 8)


def jumps(count: int) -> list[int]:
    """To and fro across half the clip, so that no frame is near the last."""
    return [(count // 2 * jump + count * jump // 23) % count for jump in range(2, JUMPS + 2)]


def in_window(folder: Path) -> tuple[Times, float]:
    application()
    warm_up()
    users: list[User] = []
    times = {"Open a project": [timed(lambda: users.append(User(folder / "window.phitrack")))]}
    [user] = users
    state, count = user.state, user.state.project.count
    outlines = state.stale_count()
    times["Track, for each outline"] = [timed(user.press, "T", done=user.idle) / outlines]
    drawn = state.shapes
    times["Model and plots"] = [timed(lambda: None, done=lambda: state.shapes is not drawn)]
    times["Jump"] = list(map(user.jump, jumps(count)))
    for name, start, key in (("Step forward", 0, "Right"), ("Step back", count - 1, "Left")):
        state.go(start)
        wait(1)
        times[name] = [timed(user.press, key) for _ in range(STEPS)]
    user.press("Home")
    slider = user.window.model.rows[0].slider
    times["Move a mode's slider"] = [timed(slider.setValue, value) for value in range(-40, 40, 8)]
    box, line = drawings(state.project)
    for name, key, points in (("Box", "R", box), ("Inside stroke", "I", line), ("Brush, pen lifts", "B", line)):
        user.press(key)
        times[name] = []
        for _ in range(EDITS):
            times["Brush, pen moves"] = user.draw(points)
            times[name].append(timed(user.lift))
            user.press("Ctrl+Z")
    times["Export COCO, for each frame"] = [user.export() / count]
    user.window.activateWindow()
    until(user.window.isActiveWindow)
    user.window.tracking.strength.setValue(11)  # Every frame is stale again.
    user.press("T", "Home")
    times["Step while it tracks"] = [timed(user.press, "Right") for _ in range(STEPS)]
    user.window.close()
    return times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def without_window(folder: Path) -> dict[str, tuple[str, list[float]]]:
    application()
    warm_up()
    project, video = Project.open(folder / "bare.phitrack"), cv2.VideoCapture()
    viewers, count, (box, line) = [], project.count, drawings(project)
    contours, shown = [each for id in project.objects for each in project.contours(id, 0)], []

    def begin() -> None:
        viewers.append(Viewer())
        QTest.qWaitForWindowExposed(viewers[0])
        video.open(str(folder / "clip.mp4"))
        show(0)

    def show(frame: int) -> None:
        if video.get(cv2.CAP_PROP_POS_FRAMES) != frame:
            video.set(cv2.CAP_PROP_POS_FRAMES, frame)
        shown[:] = [video.read()[1]]
        viewers[0].draw(shown[0], contours)

    def edit(change: Callable[[], object]) -> list[float]:
        return [(timed(change), project.undo())[0] for _ in range(EDITS)]

    def stroke() -> np.ndarray:
        return stroke_mask(line, project.shape[0] / 60, project.shape)

    viewer = {"Open a project": [timed(begin)]}
    python = {"Track, for each outline": [timed(project.track) / (len(project.objects) * (count - 1))]}
    python["Model and plots"] = [timed(project.shapes, 1)]
    viewer["Jump"] = [timed(show, frame) for frame in jumps(count)]
    viewer["Step forward"] = [timed(show, frame) for frame in range(STEPS)]
    viewer["Step back"] = [timed(show, count - 1 - frame) for frame in range(0, STEPS, 8)]
    redraws = [timed(viewers[0].draw, shown[0], contours) for _ in range(STEPS // 4)]
    viewer["Brush, pen moves"] = viewer["Move a mode's slider"] = redraws
    python["Box"] = edit(lambda: project.snap_box(1, 0, (*box[0], *(box[1] - box[0]))))
    python["Inside stroke"] = edit(lambda: project.refit(1, 0, inside=stroke()))
    python["Brush, pen lifts"] = edit(lambda: project.set_keyframe(1, 0, project.mask(1, 0) | stroke()))
    python["Export COCO, for each frame"] = [timed(project.export, "coco", folder / "coco") / count]
    project.configure(overrides={"prior.recent": 1.1 * project.settings.prior.recent})
    threading.Thread(target=project.track).start()
    viewer["Step while it tracks"] = [timed(show, frame) for frame in range(STEPS)]
    project.close()
    peers = {"OpenCV viewer": viewer, "Python": python}
    return {task: (peer, each) for peer, times in peers.items() for task, each in times.items()}


def cardiac(folder: Path) -> list[Race]:
    application()
    warm_up()
    heart = Heart(slices=10, phases=20)
    heart.save(folder / "study")
    Project.create(folder / "window.phitrack", folder / "study").close()
    user, project = User(folder / "window.phitrack"), Project.create(folder / "bare.phitrack", folder / "study")
    frame, line = user.state.frame, np.linspace(heart.centre, np.add(heart.centre, 25), 4)

    def measure(change: Callable[[], object]) -> float:
        return timed(lambda: (change(), project.track(), project.measures()))

    def brush() -> None:
        project.set_keyframe(1, frame, project.mask(1, frame) | stroke_mask(line, 2, project.shape))

    times = {}
    for task, points, change in (
        ("One click to the ejection fraction", line[:1], lambda: project.find_ventricle(frame, heart.centre)),
        ("A correction to the new fraction", line, brush),
    ):
        theirs = measure(change)
        user.draw(points)
        times[task] = timed(user.lift, done=user.idle), theirs
        wait(2)  # for the plots
    times["Export the report"] = user.export(), timed(project.write_report, folder / "report")
    user.window.close()
    return [Race(task, "MR, 200 images", ours, "Python", theirs) for task, (ours, theirs) in times.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--case", type=int, nargs=3, metavar=("HEIGHT", "OBJECTS", "FRAMES"))
    chosen = parser.parse_args().case
    need_display()
    races, worst = [], []
    for case in [Case(*chosen)] if chosen else CASES:
        with tempfile.TemporaryDirectory() as name:
            apart(prepare, case, Path(name))
            (times, megabytes), peers = apart(in_window, Path(name)), apart(without_window, Path(name))
        for task, each in times.items():
            races.append(Race(task, str(case), np.median(each), peers[task][0], np.median(peers[task][1])))
        steps = (max(times[task]) for task in ("Step forward", "Step back", "Step while it tracks"))
        worst.append((case, case.frames, *steps, megabytes))
    if not chosen:
        with tempfile.TemporaryDirectory() as name:
            races += apart(cardiac, Path(name))
    tasks = [race.task for race in races]
    print_races(sorted(races, key=lambda race: tasks.index(race.task)))
    print_table(("Input", "Frames", "Slowest step forward, ms", "Back", "While it tracks", "Peak MB"), worst, 0)


if __name__ == "__main__":
    main()
