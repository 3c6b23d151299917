import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from live.helpers import until
from phitrack.io.run import Run

CLIP = Path(__file__).parents[2] / "videos/runner.mp4"


def test_the_version_and_the_short_help(cli):
    assert cli("--version").stdout == f"phitrack {metadata.version('phitrack')}\n"
    assert "--resume" in cli("track", "-h").stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_there_is_one_line_and_no_project(cli, tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert "no display" in cli("annotate", CLIP, "--project", tmp_path / "clip.phitrack", fails=True).stderr
    assert not list(tmp_path.iterdir())


def test_the_live_window_completes_its_recording_when_interrupted(tmp_path):
    command = [Path(sys.executable).with_name("phitrack"), "live", CLIP, "--box", "130,70,70,130", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        until(lambda: (tmp_path / "masks/00020.png").exists() or process.poll() is not None, timeout=200)
        process.send_signal(signal.SIGINT)
        assert "Recorded" in process.communicate(timeout=120)[1] and process.returncode == 0
    assert Run(tmp_path).complete
