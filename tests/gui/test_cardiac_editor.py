import pydicom
import pytest
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from phitrack.cardiac import read_measures, run_study
from phitrack.scenes.heart import Heart
from phitrack_apps.gui.editor.exporting import ExportDialog
from phitrack_apps.gui.editor.opening import open_project
from phitrack_apps.gui.editor.window import EditorWindow


def test_the_heart_is_found_then_an_exclusion_and_a_correction_move_the_figures(use, tmp_path):
    heart = Heart(slices=4, phases=10)
    heart.save(tmp_path / "study")
    user = use(EditorWindow(open_project(tmp_path / "study")))
    window, panel = user.window, user.window.cardiac

    def settled():
        return not window.tracking.running and not window.state.stale_count() and not panel.measuring

    assert window.state.frame == 20
    user.until(settled)
    whole = panel.measures
    assert whole.ef_percent == pytest.approx(heart.ef_percent, abs=8)
    assert panel.ef.value.text() == f"{whole.ef_percent:.1f}%"
    assert panel.curve.curves["left"].yData.tolist() == whole.volumes_ml

    user.press("Up", "Shift+Q")
    user.until(settled)
    assert panel.slices.value() == 1 and "Excluded" in window.canvas.notice
    assert panel.measures.edv_ml < 0.9 * whole.edv_ml
    user.press("Ctrl+Z", "S", "P", "F")
    assert window.state.frame == 10 + whole.es_phase
    x, y = heart.centre
    user.click((x - 16, y - 16), (x + 16, y - 16), (x + 16, y + 16), (x - 16, y + 16))
    user.press("Return")
    user.until(settled)
    assert panel.measures.ef_percent < whole.ef_percent - 1

    user.press("Ctrl+E")
    QTest.keyClick(window.findChild(ExportDialog).path, Qt.Key.Key_Return)
    user.until(lambda: "Exported" in window.statusBar().currentMessage())
    assert read_measures(tmp_path / "study-report")["ef_percent"] == pytest.approx(panel.measures.ef_percent, abs=0.01)


def test_results_open_with_their_mass_a_mosaic_and_window_and_level(use, tmp_path):
    Heart(slices=4, phases=6).save(tmp_path / "study")
    row = run_study(tmp_path / "study", tmp_path / "out")
    user = use(EditorWindow(open_project(tmp_path / "out")))
    window, panel = user.window, user.window.cardiac
    user.until(lambda: panel.measures.mass_g)
    assert panel.measures.mass_g == pytest.approx(row["mass_g"], rel=0.01)

    def brightness():
        image = window.canvas.grab().toImage()
        return image.pixelColor(user.on_screen((95, 64))).lightness()  # in the wall

    plain = brightness()
    user.press("L")
    assert brightness() != plain
    user.press("Shift+L")
    assert brightness() == plain

    user.press("M")
    user.until(panel.mosaic.isVisible)
    tile = panel.mosaic.to_screen().map(QPointF(*map(float, panel.mosaic.middle_of(3)))).toPoint()
    QTest.mouseClick(panel.mosaic.viewport(), Qt.MouseButton.LeftButton, pos=tile)
    assert panel.slices.value() == 3 and window.canvas.isVisible()


def test_one_of_several_series_is_chosen_in_a_dialog(tmp_path):
    for number, phases in ((1, 4), (2, 6)):
        Heart(slices=3, phases=phases, size=64).save(folder := tmp_path / "study" / str(number))
        for file in folder.iterdir():
            dataset = pydicom.dcmread(file)
            dataset.SeriesNumber = number
            dataset.save_as(file)

    def choose():
        for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
            QTest.keyClick(QApplication.activeModalWidget().list, key)

    timer = QTimer(interval=50)
    timer.timeout.connect(lambda: QApplication.activeModalWidget() and choose())
    timer.start()
    with open_project(tmp_path / "study") as project:
        assert (project.phases, project.path.name) == (6, "study.series-2.phitrack")
    timer.stop()
