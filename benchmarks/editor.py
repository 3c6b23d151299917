"""Each gesture in the editor, from its key or mouse event until the window is painted.

    python benchmarks/editor.py                         1080p with 1 and with 22 objects, and 4K
    python benchmarks/editor.py --case 1080 1 10000     one clip: its height, objects and frames

A gesture is answered when the window shows it and takes events again. A click is finished when its outline is on
screen, and a move when the new picture is. CPU time is that of all threads,
and tells more than the clock on a busy machine.
"""

import argparse
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QCoreApplication, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from phitrack.annotation import Project
from phitrack.annotation.clicks import core_of
from phitrack.io import read_labels
from phitrack.tracking import warm_up
from phitrack_apps.gui.application import application
from phitrack_apps.gui.editor.window import EditorWindow
from screen import Case, apart, need_display, until, wait
from tables import print_table

CASES = Case(1080, 1, 120), Case(1080, 22, 30), Case(2160, 1, 120)
KEY_REPEAT_S = 1 / 25
STEPS, REPEATS = 80, 3
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


class User:
    def __init__(self, path: Path) -> None:
        self.window = EditorWindow(Project.open(path))
        self.state, self.view = self.window.state, self.window.canvas.viewport()
        self.times: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
        self.window.tracking.automatic.setChecked(False)
        self.window.show()
        self.window.activateWindow()
        until(lambda: self.window.isActiveWindow() and not self.state.network.loading and self.state.shapes)

    def timed(self, name: str, action: Callable[..., object], *args: object, rest: float = KEY_REPEAT_S) -> None:
        """Until all that the action changed has been painted, and then a pause until the next is due."""
        start, cpu = time.perf_counter(), time.process_time()
        action(*args)
        for _ in range(2):
            QCoreApplication.processEvents()
        answered = time.perf_counter() - start
        until(lambda: not (self.state.drawing or self.state.decoding))
        for _ in range(2):  # a repaint is put off to the next turn of the loop
            QCoreApplication.processEvents()
        self.times[name].append((answered, elapsed := time.perf_counter() - start, time.process_time() - cpu))
        wait(max(rest - elapsed, 0))

    def press(self, *keys: str) -> None:
        for key in (QKeySequence(key)[0] for key in keys):
            QTest.keyClick(self.window.canvas, key.key(), key.keyboardModifiers())

    def on_screen(self, point: np.ndarray) -> QPoint:
        return self.window.canvas.to_screen().map(QPointF(*map(float, point))).toPoint()

    def click(self, point: np.ndarray, button: Qt.MouseButton = LEFT) -> None:
        QTest.mouseClick(self.view, button, pos=self.on_screen(point))

    def settle(self) -> None:
        """Until the model has been fitted and the frames nearby are decoded."""
        while True:
            cpu = time.process_time()
            wait(0.6)
            if time.process_time() - cpu < 0.05:
                return

    def move_about(self) -> None:
        count, timeline = self.state.project.count, self.window.transport.timeline
        for name, start, key in (("Step forward", 0, "Right"), ("Step back", count - 1, "Left")):
            self.state.go(start)
            self.settle()
            for _ in range(min(STEPS, count - 1)):
                self.timed(name, self.press, key)
        for frame in (count // 8, count - 1, count // 2):
            self.settle()
            self.timed("Jump", partial(QTest.mouseClick, timeline, LEFT, pos=QPoint(round(timeline.x_of(frame)), 30)))
        for key, name in (("W", "Review"), ("C", "Next object"), ("Z", "Zoom"), ("F", "Zoom")):
            self.settle()
            self.timed(name, self.press, key)

    def draw(self, frame: int) -> None:
        self.state.select(1)
        self.state.go(frame)
        mask = self.state.project.region(1, frame).mask
        middle = np.array(core_of(mask, ()))
        line = np.linspace(middle, middle + (mask.box[2], 0), 8)  # noqa: RUF005
        self.press("V")
        self.settle()
        self.timed("A frame's first click", self.click, middle)
        for point, button in ((line[2], LEFT), (line[2], RIGHT), (line[1], LEFT)):
            self.settle()
            self.timed("A further click", self.click, point, button)
        for name, key in (("Inside stroke", "I"), ("Eraser", "E"), ("Brush", "B")):
            self.press(key)
            self.settle()
            QTest.mousePress(self.view, LEFT, pos=self.on_screen(line[0]))
            for point in line[1:]:
                self.timed("Pen moves", QTest.mouseMove, self.view, self.on_screen(point))
            self.timed(name, QTest.mouseRelease, self.view, LEFT)
        for name, key in (("Remove specks", "U"), ("Fill holes", "Shift+U"), ("Undo", "Ctrl+Z")):
            self.settle()
            self.timed(name, self.press, key)

    def change_identities(self) -> None:
        self.settle()
        self.timed("Split", self.window.objects.split.trigger)
        for name, menu in (("Swap", self.window.objects.swap), ("Merge", self.window.objects.merge)):
            self.settle()
            menu.aboutToShow.emit()
            self.timed(name, menu.actions()[0].trigger)

    def watch_tracking(self) -> None:
        """The longest that the window goes without handling an event while the network tracks."""
        ticks, pulse = [time.perf_counter()], QTimer(interval=5)
        pulse.timeout.connect(lambda: ticks.append(time.perf_counter()))
        pulse.start()
        self.press("T", "Home")
        for _ in range(STEPS // 4):
            self.timed("Step while it tracks", self.press, "Right", rest=0.15)
        self.times["Between events while it tracks"] = [(gap, gap, np.nan) for gap in np.diff(ticks).tolist()]


def prepare(case: Case, folder: Path) -> None:
    case.film(folder)
    labels = read_labels(folder / "first.png")
    with Project.create(folder / "clip.phitrack", folder / "clip.mp4", "fast") as project:
        for label in range(1, case.objects + 1):
            project.set_keyframe(project.add_object(), 0, labels == label)
        project.track()
        project.find_cuts()


def measure(folder: Path) -> tuple[dict[str, list[tuple[float, float, float]]], float]:
    application()
    warm_up()
    user = User(folder / "clip.phitrack")
    user.move_about()
    with user.state.edit("Preset") as project:
        project.configure("default")
    for repeat in range(1, REPEATS + 1):
        user.draw(project.count * repeat // (REPEATS + 1))
    user.change_identities()
    user.watch_tracking()
    user.window.close()
    return dict(user.times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--case", type=int, nargs=3, metavar=("HEIGHT", "OBJECTS", "FRAMES"))
    chosen = parser.parse_args().case
    need_display()
    for case in [Case(*chosen)] if chosen else CASES:
        with tempfile.TemporaryDirectory() as name:
            apart(prepare, case, Path(name))
            times, megabytes = apart(measure, Path(name))
        columns = {gesture: 1000 * np.array(each).T for gesture, each in times.items()}
        rows = [
            (gesture, first.max(), np.median(last), last.max(), np.median(cpu))
            for gesture, (first, last, cpu) in columns.items()
        ]
        print_table(
            (
                f"{case}, {case.frames} frames, {megabytes:.0f} MB",
                "Slowest answer, ms",
                "Finished, median",
                "Slowest",
                "CPU",
            ),
            rows,
            0,
        )


if __name__ == "__main__":
    main()
