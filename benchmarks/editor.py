"""The editor on 10,000 tracked frames of 1080p H.264: from a key or mouse event to the painted window.

python benchmarks/editor.py [--frames 10000] [--keep DIR]
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from pathlib import Path

import av
import cv2
import numpy as np
from PySide6.QtCore import QCoreApplication, QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from phitrack import scenes
from phitrack.annotation import Project
from phitrack_apps.gui.application import application
from phitrack_apps.gui.editor.window import EditorWindow
from screen import need_display, wait

GROUP = 240  # frames between the video's own keyframes; x264's default is 250
KEY_REPEAT_S = 1 / 25
LEFT = Qt.MouseButton.LeftButton


def prepare(folder: Path, count: int) -> None:
    """One generated group of pictures, repeated, with a keyframe in every tenth and every frame tracked."""
    scene = scenes.runner(frames=GROUP, shape=(1080, 1920))
    scene.save(folder / "group.mp4", crf=23)
    with av.open(str(folder / "group.mp4")) as group, av.open(str(folder / "clip.mp4"), "w") as clip:
        stream = clip.add_stream_from_template(group.streams.video[0])
        for repeat in range(-(-count // GROUP)):
            group.seek(0)
            for packet in filter(lambda packet: packet.size, group.demux(video=0)):
                shift = repeat * group.streams.video[0].duration
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                clip.mux(packet)
    with Project.create(folder / "clip.phitrack", folder / "clip.mp4") as project:
        player = project.add_object("Player")
        project.set_keyframe(player, 0, scene[0].visible())
        for frame in range(10 * GROUP, project.count, 10 * GROUP):
            project.set_keyframe(player, frame, scene[0].visible())
        project.track()


def timed(action, *args) -> float:
    """Milliseconds until all that the action changed has been painted, then a pause as between two key repeats."""
    start = time.perf_counter()
    action(*args)
    for _ in range(3):  # a seek and its repaint are each put off to the next turn of the loop
        QCoreApplication.processEvents()
    elapsed = time.perf_counter() - start
    wait(max(KEY_REPEAT_S - elapsed, 0))
    return 1000 * elapsed


def measure(window: EditorWindow, rng: np.random.Generator) -> tuple[dict[str, list[float]], list[int]]:
    canvas, timeline, state = window.canvas, window.transport.timeline, window.state
    times, targets = {"Jump anywhere": [], "Brush, pen moves": [], "Brush, pen lifts (saved)": []}, []
    for x in rng.integers(10, timeline.width() - 10, 40):
        times["Jump anywhere"].append(
            timed(QTest.mouseClick, timeline, LEFT, Qt.KeyboardModifier.NoModifier, QPoint(int(x), 30))
        )
        targets.append(state.frame)
        wait(0.4)
    for name, key in (("Step forward", Qt.Key.Key_Right), ("Step back", Qt.Key.Key_Left)):
        state.go(state.project.count // 2 if key == Qt.Key.Key_Right else state.project.count // 3)
        wait(1)
        times[name] = [timed(QTest.keyClick, canvas, key) for _ in range(300)]
    QTest.keyClick(canvas, Qt.Key.Key_B)
    for _ in range(20):
        state.step(1)
        wait(0.5)
        start = canvas.to_screen().map(QPointF(*state.project.contours(state.selected, state.frame)[0][0])).toPoint()
        QTest.mousePress(canvas.viewport(), LEFT, pos=start)
        path = [start + QPoint(4 * n, -n) for n in range(1, 16)]
        times["Brush, pen moves"] += [timed(QTest.mouseMove, canvas.viewport(), point) for point in path]
        times["Brush, pen lifts (saved)"].append(timed(lambda: QTest.mouseRelease(canvas.viewport(), LEFT)))
    for _ in range(20):
        state.undo()
    return times, targets


def measure_while_tracking(window: EditorWindow) -> list[float]:
    """A new keyframe sets the tracker going between distant keyframes, which is when it holds the most."""
    for key in (Qt.Key.Key_K, Qt.Key.Key_T, Qt.Key.Key_Right):
        QTest.keyClick(window.canvas, key)
    wait(10)
    times = [timed(QTest.keyClick, window.canvas, Qt.Key.Key_Right) for _ in range(300)]
    window.tracking.stop()
    window.state.undo()
    return times


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def opencv_times(clip: Path, frames: list[int]) -> list[float]:
    video, times = cv2.VideoCapture(str(clip)), []
    for frame in frames:
        start = time.perf_counter()
        if video.get(cv2.CAP_PROP_POS_FRAMES) != frame:
            video.set(cv2.CAP_PROP_POS_FRAMES, frame)
        video.read()
        times.append(1000 * (time.perf_counter() - start))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="Keep the clip and its project here, and reuse them.")
    args = parser.parse_args()
    need_display()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if not (folder / "clip.phitrack").exists():  # in a process of its own, so that its memory is not counted
            folder.mkdir(parents=True, exist_ok=True)
            worker = multiprocessing.get_context("spawn").Process(target=prepare, args=(folder, args.frames))
            worker.start()
            worker.join()
        application()
        window = EditorWindow(Project.open(folder / "clip.phitrack"))
        window.show()
        window.activateWindow()
        while window.state.shapes is None:
            wait(0.2)
        count = window.state.project.count
        times, targets = measure(window, np.random.default_rng(0))
        peak = peak_megabytes()
        times["Step forward, while tracking"] = measure_while_tracking(window)
        memory = f"peak memory {peak:.0f} MB, and {peak_megabytes():.0f} MB while tracking"
        window.close()
        walks = {"Jump anywhere": targets[:15], "Step forward": range(100), "Step back": range(GROUP, 0, -1)[::16]}
        print(
            "| Action | Median (ms) | 95th percentile | Slowest | OpenCV, decoding only: median |\n" + "|---" * 5 + "|"
        )
        for name, each in times.items():
            peer = f"{np.median(opencv_times(folder / 'clip.mp4', walks[name])):.0f}" if name in walks else ""
            print(f"| {name} | {np.median(each):.0f} | {np.percentile(each, 95):.0f} | {max(each):.0f} | {peer} |")
        print(f"\n{count:,} frames; {memory}; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
