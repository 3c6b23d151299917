import csv
import gzip
import json
import os
import shutil
import subprocess

import av
import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image

from phitrack import Pose, ShapeModel
from phitrack.cardiac import read_measures, run_study
from phitrack.cardiac.demo import demo_echo
from phitrack.errors import InputError
from phitrack.io import read_labels
from phitrack.metrics import dice

SECRETS = {"PatientName": "Muster^Erika", "PatientID": "ID4711X", "StudyDate": "20190412", "SeriesDescription": "<b>x"}


@pytest.fixture(scope="module")
def out(cli, exported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("Muster")
    for path in (exported / "dicom").iterdir():
        dataset = pydicom.dcmread(path)
        dataset.update(SECRETS)
        dataset.save_as(folder / path.name)
    out = tmp_path_factory.mktemp("results")
    done = cli("cardiac", folder, "--init", exported / "ed", "--exclude", "3:8", "--out", out)
    assert "Ejection fraction" in done.stdout
    return out


def test_the_report_holds_the_measures(out, heart):
    report = json.loads((out / "report.json").read_text())
    true_ml = sum(heart.cavity(level, 0).sum() for level in range(4)) * heart.pixel_mm**2 * heart.step_mm / 1000
    assert report["edv_ml"] == pytest.approx(true_ml, rel=0.01)
    assert report["ef_percent"] == pytest.approx(heart.ef_percent, abs=3)
    assert report["edv_index_ml_per_m2"] == pytest.approx(true_ml / 1.871, rel=0.01)
    assert report["slice_step_mm"] == pytest.approx(heart.step_mm, abs=0.01)
    assert report["excluded"] == [{"slice": 3, "phase": 8}]
    assert read_measures(out)["esv_ml"] == report["esv_ml"] == min(report["volumes_ml"])


def test_masks_table_volume_and_video_agree(out, exported, heart):
    mask = read_labels(out / "masks/15.png") > 0
    assert dice(mask, heart.cavity(1, 4)) > 0.95
    assert not read_labels(out / "masks/39.png").any()

    rows = list(csv.DictReader((out / "slices.csv").read_text().splitlines()))
    row = rows[14]
    assert (len(rows), row["slice"], row["phase"], rows[38]["excluded"]) == (40, "1", "4", "1")
    pose = Pose(*(float(row[name]) for name in ("x", "y", "scale", "angle_deg")), row["mirrored"] == "1")
    coefficients = [float(value) for name, value in row.items() if name.startswith("lambda_")]
    assert dice(ShapeModel.load(out / "model.npz").instance(coefficients, pose, mask.shape), mask) > 0.97

    volume, source = nibabel.load(out / "labels.nii.gz"), pydicom.dcmread(exported / "dicom/15.dcm")
    assert np.array_equal(volume.dataobj[:, :, 1, 4].T == 1, mask)
    across, down = np.reshape(source.ImageOrientationPatient, (2, 3)) * heart.pixel_mm
    patient = np.array(source.ImagePositionPatient) + 7 * across + 3 * down
    assert (volume.affine @ [7, 3, 1, 1])[:3] == pytest.approx(patient * [-1, -1, 1], abs=0.01)

    with av.open(out / "overlay.mp4") as video:
        assert len(list(video.decode(video=0))) == heart.phases


def test_nothing_identifies_the_patient(out):
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not any(secret in content for secret in (b"Muster", b"ID4711X", b"20190412", b"<b>x")), path


def test_the_page_shows_in_a_browser(out, tmp_path):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(
        text in page
        for text in (
            "not a medical device",
            "Papillary muscles",
            "low confidence",
            "Excluded: slice 3 at phase 8",
            "endocardium drawn",
        )
    )
    assert page.count("src=") == page.count('src="data:') == 9
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    shutil.copy(out / "report.html", tmp_path)  # Alone, it has no other file to lean on.
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    shot = ["--window-size=1100,2600", f"--screenshot={tmp_path / 'page.png'}", (tmp_path / "report.html").as_uri()]
    subprocess.run([browser, *flags, *shot], check=True, capture_output=True, timeout=120)
    pixels = np.array(Image.open(tmp_path / "page.png").convert("RGB")).astype(int)
    assert (np.abs(pixels[280:700] - (36, 80, 126)).max(axis=2) < 20).sum() > 500  # the curve
    assert (pixels[1600:, :, 2] - pixels[1600:, :, 0] > 120).sum() > 500  # the epicardium in the pictures


def test_earlier_results_are_kept_unless_forced_and_until_the_new_ones_are_ready(out, exported, tmp_path):
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    for options, message in (
        ({"init": exported / "ed"}, "`force=True`"),
        ({"init": tmp_path, "force": True}, "would be replaced"),
        ({"point": (96, 8), "force": True}, "outside"),
        ({"init": exported / "ed", "exclude": list("0123"), "force": True}, "nothing to report"),
        ({"init": exported / "ed", "height_cm": 1.8, "force": True}, "`height_cm`"),
    ):
        with pytest.raises(InputError, match=message):
            run_study(exported / "dicom", tmp_path, **options)
        assert read_measures(tmp_path) == read_measures(out)
    single = run_study(exported / "dicom", tmp_path, init=exported / "ed/11.png", force=True)
    assert single == read_measures(tmp_path) != read_measures(out)


def test_the_series_are_listed_and_a_study_without_a_heart_is_refused(cli, exported, tmp_path):
    assert "1  generated short axis, short-axis, 4 x 10" in cli("cardiac", exported / "dicom", "--list-series").stdout
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3, 4), np.uint8)
    nibabel.save(nibabel.Nifti1Image(noise, np.diag([2, 2, 10, 1])), tmp_path / "noise.nii")
    refusal = cli("cardiac", tmp_path / "noise.nii", "--out", tmp_path / "out", fails=True).stderr
    assert "noise.nii: no short-axis heart" in refusal and "--init" in refusal
    assert not (tmp_path / "out").exists()


def test_a_click_on_a_nifti_stack_writes_labels_in_its_geometry(cli, heart, tmp_path):
    volume = np.array([[heart.image(level, phase) for level in range(4)] for phase in range(10)]).T
    affine = np.array([[0, -1.4, 0, 30], [1.4, 0, 0, -8], [0, 0, heart.step_mm, 2], [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(volume, affine)
    image.header["descrip"] = b"Muster"
    nibabel.save(image, tmp_path / "cine.nii.gz")
    cli("cardiac", tmp_path / "cine.nii.gz", "--point", "50,50", "--slice", 1, "--fps", 12, "--out", tmp_path / "out")
    labels, measures = nibabel.load(tmp_path / "out/labels.nii.gz"), read_measures(tmp_path / "out")
    assert (labels.shape, labels.header["descrip"]) == (volume.shape, b"")
    assert labels.affine == pytest.approx(affine, abs=1e-4)
    assert (measures["ef_percent"], measures["heart_rate_bpm"]) == (pytest.approx(55, abs=3), pytest.approx(72))
    assert (tmp_path / "out/masks/slice03_phase09.png").is_file()


def test_two_long_axis_loops_give_biplane_volumes(tmp_path):
    rows, columns = np.indices((120, 100))
    for name, width in (("four", 25), ("two", 18)):
        at_rest = [((columns - 50) / scale, (rows - 15) / scale) for scale in np.linspace(1, 0.85, 6)]
        masks = [(np.hypot(x / width, y / 90 - 1) < 1) & (y < 90) for x, y in at_rest]
        tissue = [150 + 40 * np.sin(x / 2) * np.sin(y / 2) for x, y in at_rest]
        for suffix, frames in (("", np.where(masks, 20, tissue)), ("_gt", [masks[0]])):
            image = nibabel.Nifti1Image(np.array(frames, np.uint8).T, np.eye(4))
            image.header.set_xyzt_units("mm")
            nibabel.save(image, tmp_path / f"{name}{suffix}.nii")
    second = {"biplane": tmp_path / "two.nii", "biplane_init": tmp_path / "two_gt.nii"}
    measures = run_study(tmp_path / "four.nii", tmp_path / "out", init=tmp_path / "four_gt.nii", **second)
    assert measures["edv_ml"] == pytest.approx(4 / 3 * np.pi * 45 * 25 * 18 / 1000, rel=0.03)
    assert measures["ef_percent"] == pytest.approx(100 * (1 - 0.85**3), abs=5)
    assert read_measures(tmp_path / "out/second_view")["edv_ml"] < measures["edv_ml"]


def test_the_echo_demo_gives_a_fraction_but_no_millilitres(tmp_path):
    measures = demo_echo(tmp_path)
    assert 35 < measures["ef_percent"] < 70
    assert measures["edv_ml"] is None
    assert " mL" not in (tmp_path / "report.html").read_text(encoding="utf-8")
