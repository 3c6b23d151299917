import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from files.media import discs, save
from phitrack.annotation import Project
from phitrack.io.run import Run
from phitrack_apps.gui.editor.exporting import ExportDialog
from phitrack_apps.gui.editor.window import EditorWindow


@pytest.fixture
def user(use, tmp_path):
    images, truth = discs(8, labels=(1, 2))
    for frame, image in enumerate(images):
        save(tmp_path / f"pair/frames/{frame}.png", image)
    project = Project.create(tmp_path / "pair/frames.phitrack", tmp_path / "pair/frames", config="fast")
    for id in (1, 2):
        project.set_keyframe(project.add_object(), 0, truth[0] == id)
    user = use(EditorWindow(project))
    user.press("Ctrl+E")
    return user


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def test_all_results_for_a_range_and_one_object(user, tmp_path):
    dialog = user.window.findChild(ExportDialog)
    QTest.keyClicks(dialog.format, "All")
    retype(dialog.first, "2")
    retype(dialog.last, "5")
    box = dialog.objects.visualItemRect(dialog.objects.item(0))
    QTest.mouseClick(
        dialog.objects.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(box.left() + 12, box.center().y())
    )
    QTest.keyClick(dialog.path, Qt.Key.Key_Return)
    user.until(lambda: "Exported" in user.window.statusBar().currentMessage())
    run = Run(tmp_path / "pair/pair-run")
    assert [(row.frame, row.label) for row in run.rows()] == [(frame, 2) for frame in range(2, 6)]
    assert all((run.folder / name).is_file() for name in ("overlay.mp4", "shape.png", "models/2.npz"))


def test_an_analysis_after_a_mistyped_scale(user, tmp_path):
    dialog = user.window.findChild(ExportDialog)
    QTest.keyClicks(dialog.format, "Ana")
    retype(dialog.scale, "12")
    QTest.keyClick(dialog.scale, Qt.Key.Key_Return)
    user.until(lambda: "such as 240px=1.8m" in dialog.message.text())
    retype(dialog.scale, "10px=1cm")
    QTest.keyClick(dialog.fixed_camera, Qt.Key.Key_Space)
    QTest.keyClick(dialog.scale, Qt.Key.Key_Return)
    user.until(lambda: "Exported" in user.window.statusBar().currentMessage())
    subjects = json.loads((tmp_path / "pair/pair-analysis/analysis.json").read_text())["subjects"]
    assert [subject["motion"]["unit"] for subject in subjects] == ["cm", "cm"]
