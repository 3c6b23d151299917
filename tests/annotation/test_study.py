import json

import numpy as np
import pytest

from phitrack.annotation import Project, StudyProject
from phitrack.cardiac import analyse
from phitrack.scenes.heart import Heart


@pytest.fixture(scope="module")
def heart():
    return Heart(slices=3, phases=8)


@pytest.fixture
def study(heart, tmp_path):
    heart.save(tmp_path / "study")
    with Project.create(tmp_path / "a.phitrack", tmp_path / "study") as project:
        yield project


def test_slices_are_tracked_and_measured_as_by_the_command(study, heart, tmp_path):
    assert isinstance(study, StudyProject)
    assert (study.slices, study.phases, study.measures()) == (3, 8, None)
    drawn = {(level, 0): heart.cavity(level, 0) for level in range(3)}
    study.add_object()
    for (level, _), mask in drawn.items():
        study.set_keyframe(1, 8 * level, mask)
    assert study.measures() is None
    assert study.track() == 3 * 24 - 3
    command = analyse(study.study, drawn)
    expected, whole = command.measures, study.measures()
    editors, commands = (
        [reason.split(":")[0] for reason in each.review_reasons] for each in (study.analysis(), command)
    )
    assert editors == commands and study.analysis().doubts == command.doubts
    assert [whole.mass_g, whole.rv_edv_ml] == pytest.approx([expected.mass_g, expected.rv_edv_ml], rel=0.01)
    assert whole.ef_percent == pytest.approx(expected.ef_percent, abs=0.3)
    assert whole.edv_ml == pytest.approx(expected.edv_ml, rel=0.01)

    study.set_keyframe(1, 11, heart.cavity(1, 0))
    assert study.timeline(1).stale.sum() == 24 - 4  # Base and apex depend on the whole stack.
    assert study.measures().volumes_ml[3] > whole.volumes_ml[3]
    study.undo()
    study.exclude_slice(0, phase=3)
    assert study.measures().volumes_ml[3] < whole.volumes_ml[3]
    assert study.measures().volumes_ml[2] == whole.volumes_ml[2]
    study.close()
    with Project.open(study.path) as again:
        assert np.argwhere(again.excluded()).tolist() == [[0, 3]]
        again.undo()
        again.write_report(tmp_path / "report")
    assert json.loads((tmp_path / "report/report.json").read_text())["ef_percent"] == pytest.approx(
        whole.ef_percent, abs=0.1
    )


def test_an_export_does_not_pass_on_the_name_of_the_patients_folder(heart, tmp_path):
    heart.save(tmp_path / "DOE_JANE")
    with Project.create(tmp_path / "a.phitrack", tmp_path / "DOE_JANE") as study:
        study.set_keyframe(study.add_object(), 0, heart.cavity(0, 0))
        text = (study.export("youtube-vis", tmp_path / "out") / "instances.json").read_text()
    assert "DOE" not in text
    assert json.loads(text)["categories"][0]["name"] == "cavity"


def test_one_click_is_one_step(study, heart):
    study.find_ventricle(8, heart.centre)
    assert study.objects[1].name == "cavity"
    assert [each.name for each in study.objects.values()] == ["cavity", "epicardium", "right cavity"]
    study.undo()
    assert not study.objects


def test_a_further_object_is_followed_and_not_measured(study, heart):
    study.find_ventricle()
    study.track()
    before, liver = study.measures(), np.zeros(study.shape, bool)
    liver[105:120, 20:50] = True
    study.set_keyframe(study.add_object("liver"), 8, liver)
    assert study.track() == 7
    assert study.mask(4, 12).sum() == pytest.approx(liver.sum(), rel=0.25)
    assert study.measures() == before
