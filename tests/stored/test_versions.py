"""What an earlier release stored must open, whole. The folders beside this file were written by those releases."""

import shutil
from pathlib import Path

import pytest

from phitrack import Pose, ShapeModel
from phitrack.annotation import Project, Status
from phitrack.io.run import Run


@pytest.fixture
def version1(tmp_path):
    return shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "stored")


def test_a_model(version1):
    model = ShapeModel.load(version1 / "model.npz")
    assert model.instance([1], Pose(60, 60), (120, 120)).sum() == pytest.approx(577, abs=3)


def test_a_run_opens_and_becomes_a_project(version1):
    run = Run(version1 / "run")
    assert [row.status for row in run.rows()] == ["keyframe", "tracked", "tracked", "tracked"]
    with Project.create(version1 / "new.phitrack", run.folder) as project:
        assert [project.mask(1, frame).sum() for frame in range(4)] == [159, 167, 168, 171]
        assert len(project.prior.modes) == 1


def test_a_project_keeps_its_outlines_settings_and_history(version1):
    with Project.open(version1 / "clip.phitrack") as project:
        assert (project.objects[1].name, project.settings.solver.length) == ("runner", 2)
        assert [project.mask(1, frame).sum() for frame in range(4)] == [159, 167, 167, 0]
        assert project.timeline(1).status.tolist() == [Status.KEYFRAME, Status.TRACKED, Status.TRACKED, Status.ABSENT]
        assert not project.timeline(1).stale.any()
        assert project.undo().label == "Mark absent"
