"""A wheel holds everything that the commands need, wherever they run."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif(not shutil.which("uv"), reason="building the wheel needs uv")
def test_the_wheel_has_the_presets_and_the_data_files(tmp_path):
    subprocess.run(["uv", "build", "-q", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    for folder in ("tracker", "apps"):
        sources = [path for path in (ROOT / folder).rglob("*.*") if "__pycache__" not in path.parts]
        assert [path for path in sources if not (site / path.relative_to(ROOT / folder)).exists()] == []
    script = "import phitrack.settings.loading as s; print(s.PRESET_FOLDER, s.load_settings('soccer').window.refine)"
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == [str(site / "phitrack/settings/presets"), "False"]


def test_help_loads_none_of_the_heavy_libraries():
    script = "import sys, phitrack_apps.cli; print(*{'numpy', 'cv2', 'numba', 'pydantic', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_compiled_kernels_load_without_the_compiler_and_scipy():
    script = """import sys, phitrack.scenes
scene, tracker = phitrack.scenes.runner(frames=3), phitrack.Tracker(config="fast")
tracker.start(scene.images[0], scene.visible()[0])
tracker.step(scene.images[1])
print(*{"scipy.linalg", "numba.np.linalg"} & set(sys.modules))"""
    printed = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in ("compiles", "loads")]
    assert printed[1].strip() == ""
