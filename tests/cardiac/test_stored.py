"""Results and projects open again: those of this release, and those that 0.1.0 wrote in `version1`."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from phitrack.annotation import MissingStudy, Project
from phitrack.cardiac import read_measures, run_study
from phitrack.errors import InputError


@pytest.fixture
def version1(tmp_path):
    return shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "stored")


def test_results_open_as_a_project_with_the_same_figures_and_flags(exported, tmp_path):
    row = run_study(exported / "dicom", tmp_path / "out", init=exported / "ed", exclude=["3:8"])
    with Project.create(tmp_path / "a.phitrack", tmp_path / "out") as project:
        assert project.track() == 0
        assert list(project.keyframes(1)) == [0, 10, 20, 30]
        assert np.argwhere(project.excluded()).tolist() == [[3, 8]]
        again = project.analysis().row()
    assert again["review_reasons"] == row["review_reasons"]
    for name in ("edv_ml", "esv_ml", "mass_g", "rv_edv_ml"):
        assert again[name] == pytest.approx(row[name], rel=0.01)

    (tmp_path / "out/contours.npz").write_bytes(b"cut short")
    with pytest.raises(InputError, match="missing or damaged"):
        Project.create(tmp_path / "b.phitrack", tmp_path / "out")


def test_first_results_are_read_opened_and_replaced(version1):
    results, study = version1 / "results", version1 / "cine.nii.gz"
    row = read_measures(results)
    assert (row["ef_percent"], row["rv_ef_percent"]) == (pytest.approx(52.83, abs=0.01), None)
    with pytest.raises(MissingStudy):
        Project.create(version1 / "new.phitrack", results)
    with Project.create_from_results(version1 / "new.phitrack", results, study) as project:
        assert project.measures().ef_percent == pytest.approx(row["ef_percent"], abs=1)
        assert list(project.keyframes(1)) == [0, 6, 12]
    assert run_study(study, results, force=True)["rv_edv_ml"] > 0


def test_a_first_project_keeps_its_contours_and_its_third_object(version1):
    with Project.open(version1 / "cine.phitrack") as project:
        assert [each.name for each in project.objects.values()] == ["cavity", "epicardium", "liver"]
        assert np.argwhere(project.excluded()).tolist() == [[2, 4]]
        assert project.measures().ef_percent == pytest.approx(52.98, abs=0.5)
        project.track()
        assert project.measures().rv_edv_ml is None
        assert project.mask(3, 8).sum() == pytest.approx(120, rel=0.3)
