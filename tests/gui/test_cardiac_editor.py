import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from phitrack.cardiac import read_measures
from phitrack.scenes.heart import Heart
from phitrack_apps.gui.editor.exporting import ExportDialog
from phitrack_apps.gui.editor.opening import open_project
from phitrack_apps.gui.editor.window import EditorWindow


def test_one_click_then_an_exclusion_and_a_correction_move_the_figures(use, tmp_path):
    heart = Heart(slices=4, phases=10)
    heart.save(tmp_path / "study")
    user = use(EditorWindow(open_project(tmp_path / "study")))
    window, panel = user.window, user.window.cardiac

    def settled():
        return not window.tracking.running and not window.state.stale_count() and not panel.measuring

    assert window.state.frame == 20
    user.click(heart.centre)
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
