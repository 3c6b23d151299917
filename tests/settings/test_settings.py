import pytest

from phitrack import InputError, Settings, load_settings
from phitrack.settings import presets


def test_the_presets_are_valid_and_only_the_default_changes_nothing():
    assert presets() == ["accurate", "cardiac", "default", "echo", "fast", "soccer", "webcam"]
    assert [name for name in presets() if load_settings(name) == Settings()] == ["default"]


def test_overrides_beat_a_file_which_beats_its_preset(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes('\ufeffPreset = "Soccer"\r\n[Solver]\r\nIterations = 3\r\nlength = 2\r\n'.encode())
    settings = load_settings(path, ["solver.length = 4", "motion.kalman=off"])
    assert (settings.solver.iterations, settings.solver.length, settings.motion.kalman) == (3, 4, False)
    assert settings.window == load_settings("soccer").window


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("solver.iteration=3", "unknown setting solver.iteration; did you mean solver.iterations"),
        ("kalman=false", "did you mean motion.kalman"),
        ("solver.iterations=0", "solver.iterations: .*greater than or equal to 1"),
        ("solver.length=nan", "solver.length"),
        ("solver.length", "expected key=value"),
    ],
)
def test_a_bad_override_gets_one_line(override, message):
    with pytest.raises(InputError, match=message):
        load_settings("default", [override])


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "bad.toml").write_text("[solver\n")
    with pytest.raises(InputError, match=r"bad\.toml: not valid TOML"):
        load_settings(tmp_path / "bad.toml")
    with pytest.raises(InputError, match="socer: neither a file nor a preset"):
        load_settings("socer")
