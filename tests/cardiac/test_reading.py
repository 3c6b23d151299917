import shutil

import cv2
import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, examples, uid
from pydicom.encaps import encapsulate

from phitrack.errors import InputError
from phitrack.io import open_source
from phitrack.io.medical import is_medical, list_series, open_loop, read_study

SHORT, LONG = [0.6, 0.8, 0, 0, 0, -1], [0.8, -0.6, 0, 0, 0, -1]


def dataset(pixels, photometric="MONOCHROME2", **elements):
    made = Dataset()
    made.update({"SOPClassUID": uid.MRImageStorage, "Modality": "MR", "StudyInstanceUID": "1.1", **elements})
    made.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    return made


def save(made, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    made.save_as(path, enforce_file_format=True)
    return path


def item(**elements):
    made = Dataset()
    made.update(elements)
    return [made]


def picture(level, phase):
    """Its slice and phase can be read from where its bright pixel is."""
    pixels = np.full((8, 10), 100, np.uint16)
    pixels[level, phase] = 900
    return pixels


def places(study):
    return [[divmod(int(image.argmax()), 10) for image in loop.images] for loop in study.slices]


def grid(levels, phases=3):
    return [[(level, phase) for phase in range(phases)] for level in levels]


def write_loop(folder, series, level, orientation=SHORT, phases=3, name="{level}_{phase}.dcm", step=9, **elements):
    for phase in range(phases):
        made = dataset(
            picture(level, phase),
            SeriesNumber=series,
            SeriesInstanceUID=f"1.2.{series}",
            InstanceNumber=100 - 10 * level - phase,  # against the true order
            TriggerTime=300 * phase,
            ImageOrientationPatient=orientation,
            ImagePositionPatient=[round(0.8 * step * level, 3), round(-0.6 * step * level, 3), 0],
            SliceLocation=3 * level,
            SliceThickness=6,
            PixelSpacing=[2, 1.5],
            **elements,
        )
        save(made, folder / name.format(level=level, phase=phase))


def test_an_untidy_export_gives_the_short_axis_stack(tmp_path):
    for level in (2, 0, 1):
        write_loop(tmp_path / f"a/b/SE{level}", 5 + level, level, name="IM{phase}")
    write_loop(tmp_path / "four", 20, 0, LONG)
    write_loop(tmp_path / "scout", 1, 5, phases=1)
    write_loop(tmp_path / "phase", 30, 0, ImageType=["ORIGINAL", "PRIMARY", "P"])
    shutil.copy(tmp_path / "a/b/SE1/IM1", tmp_path / "a/b/SE1/IM1 (copy)")
    shutil.copy(examples.get_path("dicomdir"), tmp_path / "DICOMDIR")
    (tmp_path / "notes.txt").write_text("scanned on a Friday")
    (tmp_path / "empty").touch()

    for path in (tmp_path, tmp_path / "DICOMDIR"):
        study = read_study(path)
        assert places(study) == grid(range(3))
    assert np.diff(study.positions_mm) == pytest.approx([9, 9])
    assert study.spacing_mm == (1.5, 2)
    assert study.times == pytest.approx([0, 0.3, 0.6])
    assert study.cyclic
    assert study.slices[1].names == ("SE1/IM0", "SE1/IM1", "SE1/IM2")
    assert read_study(tmp_path, "20").plane == "long-axis"
    assert places(read_study(tmp_path, "6-7")) == grid([1, 2])


def test_a_stack_scanned_twice_asks_for_a_series(tmp_path):
    for series in (3, 4):
        for level in range(2):
            write_loop(tmp_path / str(series), series, level)
    with pytest.raises(InputError, match=r"`series` among 3 \(.*2 x 3 frames\); 4 "):
        read_study(tmp_path)
    assert places(read_study(tmp_path, "4")) == grid(range(2))
    with pytest.raises(InputError, match="no cine series 9"):
        read_study(tmp_path, "9")


def test_two_patients_are_never_mixed(tmp_path):
    for level in range(2):
        write_loop(tmp_path, 3, level)
    write_loop(tmp_path, 4, 2, StudyInstanceUID="1.9")
    with pytest.raises(InputError, match="several series"):
        read_study(tmp_path)


@pytest.mark.parametrize(("keep", "message"), [(0, "has 2 phases and others have 3"), (-40, "1_1.dcm: cannot decode")])
def test_a_lost_or_cut_file_is_reported(tmp_path, keep, message):
    for level in range(2):
        write_loop(tmp_path, 3, level)
    (tmp_path / "1_1.dcm").write_bytes((tmp_path / "1_1.dcm").read_bytes()[:keep])
    with pytest.raises(InputError, match=message):
        read_study(tmp_path)


def test_two_different_images_of_one_phase_are_reported(tmp_path):
    write_loop(tmp_path, 3, 0)
    other = pydicom.dcmread(tmp_path / "0_1.dcm")
    other.PixelData = picture(5, 5).tobytes()
    other.save_as(tmp_path / "other.dcm")
    with pytest.raises(InputError, match="different images of one slice and phase"):
        read_study(tmp_path)


def test_files_without_a_preamble_are_read(tmp_path):
    write_loop(tmp_path, 3, 0)
    for path in tmp_path.iterdir():
        Dataset(dict(pydicom.dcmread(path).items())).save_as(path, implicit_vr=False, little_endian=True)
        assert path.read_bytes()[128:132] != b"DICM"
    assert places(read_study(tmp_path)) == grid([0])


def test_enhanced_mr_is_sorted_by_its_functional_groups(tmp_path):
    order = [(1, 2), (0, 0), (1, 0), (0, 2), (0, 1), (1, 1)]
    made = dataset(np.array([picture(*place) for place in order]))
    made.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(PixelSpacing=[1.2, 1.2], SliceThickness=6),
        PlaneOrientationSequence=item(ImageOrientationPatient=SHORT),
    )
    made.PerFrameFunctionalGroupsSequence = [
        *(
            item(
                PlanePositionSequence=item(ImagePositionPatient=[8 * level, -6 * level, 0]),
                CardiacSynchronizationSequence=item(
                    NominalCardiacTriggerDelayTime=250.0 * phase, RRIntervalTimeNominal=750.0
                ),
            )[0]
            for level, phase in order
        )
    ]
    study = read_study(save(made, tmp_path / "enhanced"))
    assert places(study) == grid(range(2))
    assert (study.spacing_mm, study.heart_rate_bpm) == ((1.2, 1.2), 80)
    assert np.diff(study.positions_mm) == pytest.approx([10])


def test_one_window_serves_a_loop_and_monochrome1_is_inverted(tmp_path):
    ramp = np.tile(np.arange(0, 1000, 50, dtype=np.uint16), (20, 1))
    frames = np.array([ramp, ramp // 2])
    plain = open_loop(save(dataset(frames), tmp_path / "2.dcm")).images
    inverted = open_loop(save(dataset(frames, "MONOCHROME1"), tmp_path / "1.dcm")).images
    assert plain[0, 0, 4] == plain[1, 0, 8]
    assert np.array_equal(inverted, 255 - plain)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [(uid.JPEGLosslessSV1, imagecodecs.ljpeg_encode), (uid.JPEGLSLossless, imagecodecs.jpegls_encode)],
)
def test_lossless_jpeg_gives_the_same_loop(tmp_path, syntax, encode):
    frames = np.random.default_rng(0).integers(0, 4000, (2, 16, 20), np.uint16)
    made = dataset(frames)
    plain = open_loop(save(made, tmp_path / "plain")).images
    made.PixelData, made.file_meta.TransferSyntaxUID = encapsulate([bytes(encode(each)) for each in frames]), syntax
    made["PixelData"].VR, made["PixelData"].is_undefined_length = "OB", True
    assert np.array_equal(open_loop(save(made, tmp_path / "packed")).images, plain)


@pytest.mark.parametrize("stem", ["MUSTER_E.MR.", "A19004711_", "1.2.840.113619.", "Li", "4711_", "2024010"])
def test_file_names_that_may_identify_the_patient_are_not_used(tmp_path, stem):
    write_loop(tmp_path, 3, 0, name=stem + "{phase}.IMA")
    study = read_study(tmp_path)
    assert study.slices[0].names == ()
    assert study.files[f"{stem}2"] == (0, 2)
    assert stem not in repr(study)


@pytest.mark.parametrize("stem", ["5", "IM000", "IM_000", "IM-0001-000", "0000000"])
def test_serial_file_names_are_kept(tmp_path, stem):
    write_loop(tmp_path, 3, 0, name=stem + "{phase}.dcm")
    assert read_study(tmp_path).slices[0].names == (f"{stem}0", f"{stem}1", f"{stem}2")


def rewrite(files, change):
    for file in list(files):
        made = pydicom.dcmread(file)
        change(made)
        made.save_as(file)


def finer(made):
    made.set_pixel_data(made.pixel_array.repeat(3, 0).repeat(3, 1), "MONOCHROME2", 16)
    made.PixelSpacing = [f"{2 / 3:.6f}", 0.5]
    corner = np.array(made.ImagePositionPatient) - [0.5, 2 / 3] @ np.reshape(SHORT, (2, 3))
    made.ImagePositionPatient = corner.round(4).tolist()


def transposed(made):
    made.set_pixel_data(made.pixel_array.T.copy(), "MONOCHROME2", 16)
    made.PixelSpacing, made.ImageOrientationPatient = [1.5, 2], SHORT[3:] + SHORT[:3]


def wider(made):
    made.PixelSpacing = [2.06, 1.545]


@pytest.mark.parametrize("change", [finer, transposed, wider])
def test_a_slice_with_another_field_of_view_joins_the_stack(tmp_path, change):
    for level in range(3):
        write_loop(tmp_path, 5 + level, level)
    rewrite(tmp_path.glob("0_*"), change)
    study = read_study(tmp_path)
    assert places(study) == grid(range(3))
    assert study.spacing_mm == (1.5, 2)
    assert "Slice 0 has another field of view" in study.notes[0]
    own = pydicom.dcmread(tmp_path / "0_2.dcm").pixel_array == 900
    assert np.array_equal(study.slices[0].placement.to_file(np.uint8(study.slices[0].images[2] > 200)), own)


def test_a_slice_shifted_in_its_plane_leaves_the_axes_orthogonal(tmp_path):
    for level in range(3):
        write_loop(tmp_path, 5, level)
    rewrite(tmp_path.glob("2_*"), lambda made: made.update({"ImagePositionPatient": [14.4, -10.8, 0.05]}))
    axes = read_study(tmp_path).affine[:3, :3]
    assert axes.T @ axes == pytest.approx(np.diag([1.5, 2, 9]) ** 2, abs=1e-9)


@pytest.mark.parametrize(
    "marks", [{"AcquisitionNumber": 2}, {"AcquisitionTime": "1201"}, {"SeriesNumber": 9, "SeriesInstanceUID": "9"}, {}]
)
def test_of_a_slice_scanned_twice_the_later_scan_is_taken(tmp_path, marks):
    for level in range(3):
        write_loop(tmp_path, 5, level, AcquisitionNumber=1, AcquisitionTime="1200")
    for phase in range(3):
        made = pydicom.dcmread(tmp_path / f"1_{phase}.dcm")
        made.InstanceNumber = phase
        made.save_as(tmp_path / f"1_{phase}.dcm")
        made.update({"InstanceNumber": 200 + phase, "TriggerTime": 310 * phase, **marks})
        made.PixelData = picture(7, phase).tobytes()
        made.save_as(tmp_path / f"again{phase}.dcm")
    study = read_study(tmp_path)
    assert places(study) == grid([0, 7, 2])
    assert "Slice 1 was scanned more than once" in study.notes[0]


def test_other_scans_of_the_same_slices_are_left_out_with_a_note(tmp_path):
    for level in range(4):
        write_loop(tmp_path / "cine", 5 + level, level, SeriesDescription=f"cine sax b{level}")
    write_loop(tmp_path / "map", 20, 1, phases=2, SeriesDescription="t1 map sax")
    write_loop(tmp_path / "tilted", 21, 4, [0.6, 0.8, 0, 0.16, -0.12, -0.98])
    study = read_study(tmp_path)
    assert places(study) == grid(range(4))
    assert "Series 20, 21 " in study.notes[0]
    assert list_series(tmp_path)["20"] == "t1 map sax, short-axis, 1 x 2 frames"


@pytest.mark.parametrize(
    ("step", "description", "fps"), [(0.04, "", 25), (0.0036, "", None), (0.04, "TE=1.2;Time=101500.000", None)]
)
def test_a_repetition_time_is_not_taken_for_the_step_between_phases(tmp_path, step, description, fps):
    image = nibabel.Nifti1Image(np.zeros((6, 4, 3, 20), np.uint8), np.diag([1.5, 2, 8, 1]))
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4], image.header["descrip"] = step, description
    nibabel.save(image, tmp_path / "cine.nii")
    assert read_study(tmp_path / "cine.nii").slices[0].fps == pytest.approx(fps)


@pytest.mark.parametrize("region", [(0, 0, 199, 149), (80, 30, 600, 400), None])
def test_ultrasound_keeps_only_its_scan(tmp_path, region):
    frames = np.zeros((4, 150, 200, 3), np.uint8)
    frames[:, :14] = (90, 60, 40)
    frames[:, 40:140, 50:150] = np.random.default_rng(0).integers(20, 200, (4, 100, 100, 1))
    for second, frame in enumerate(frames):
        cv2.putText(frame, f"NAME 12:0{second}", (4, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
    made = dataset(frames, "RGB", Modality="US", FrameTime=20)
    if region:
        corners = {
            f"RegionLocation{key}": at for key, at in zip(("MinX0", "MinY0", "MaxX1", "MaxY1"), region, strict=True)
        }
        units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
        made.SequenceOfUltrasoundRegions = item(
            RegionSpatialFormat=1, PhysicalDeltaX=0.05, PhysicalDeltaY=0.04, **units, **corners
        )
    made.compress(uid.RLELossless)
    study = read_study(save(made, tmp_path / "loop"))
    assert not study.slices[0].images[:, :38].any()
    assert np.array_equal(study.slices[0].images[:, 45:135, 55:145], frames[:, 45:135, 55:145, 0])
    assert study.spacing_mm == (pytest.approx((0.5, 0.4)) if region and region[2] < 200 else None)
    assert study.slices[0].fps == pytest.approx(50)
    assert not study.cyclic


def test_the_resized_jpeg_loop_has_no_calibration_and_no_name():
    study = read_study(examples.get_path("ybr_color"))
    assert study.spacing_mm is None
    assert "does not fit" in study.notes[0]
    assert examples.ybr_color.pixel_array[:, :30, :40].max() > 100
    assert not study.slices[0].images[:, :30, :40].any()
    assert np.array_equal(
        study.slices[0].images[:, 60:150, 150:200], examples.ybr_color.pixel_array[:, 60:150, 150:200]
    )


def test_a_frozen_palette_picture_needs_a_region_that_fits(tmp_path):
    with pytest.raises(InputError, match="cannot be told from the text"):
        open_loop(examples.get_path("palette_color"))
    frozen = pydicom.dcmread(examples.get_path("palette_color"))
    frozen.SequenceOfUltrasoundRegions[0].RegionLocationMaxY1 = frozen.Rows - 1
    images = open_loop(save(frozen, tmp_path / "frozen")).images
    colours = pydicom.pixels.apply_color_lut(frozen.pixel_array, frozen) >> 8
    assert np.array_equal(images[0, 90:130, 420:500].reshape(40, 80, -1)[..., 0], colours[90:130, 420:500, 0])
    assert not images[:, :55].any()  # the banner with the id and the date


def test_nifti_frames_are_transposed_planes(tmp_path):
    volume = np.random.default_rng(0).integers(0, 255, (6, 4, 3, 8), np.uint8)
    image = nibabel.Nifti1Image(volume, np.diag([1.5, 2, 8, 1]))
    image.header.set_xyzt_units("mm", "msec")
    image.header.set_zooms((1.5, 2, 8, 40))
    nibabel.save(image, tmp_path / "stack.nii.gz")
    nibabel.save(nibabel.Nifti1Image(volume[:, :, 0], np.eye(4)), tmp_path / "loop.nii")
    nibabel.save(nibabel.Nifti1Image(volume[..., 0], image.affine), tmp_path / "still.nii")

    study = read_study(tmp_path / "stack.nii.gz")
    assert np.array_equal(study.slices[2].images[4], volume[:, :, 2, 4].T)
    assert (study.spacing_mm, study.positions_mm, study.slices[0].fps) == ((1.5, 2), (0, 8, 16), pytest.approx(25))
    assert read_study(tmp_path / "loop.nii").spacing_mm is None
    with open_source(tmp_path / "loop.nii") as source:
        assert np.array_equal(source[3].image, volume[:, :, 0, 3].T)
    with pytest.raises(InputError, match="phitrack cardiac"):
        open_loop(tmp_path / "stack.nii.gz")
    with pytest.raises(InputError, match="single phase"):
        read_study(tmp_path / "still.nii")


@pytest.mark.parametrize("name", ["a.nii.gz", "a.dcm", "folder", "missing"])
def test_what_is_no_study_is_refused(tmp_path, name):
    (tmp_path / "folder").mkdir()
    for junk in ("a.nii.gz", "a.dcm", "folder/a.txt"):
        (tmp_path / junk).write_text("junk")
    assert not is_medical(tmp_path / "folder")
    with pytest.raises(InputError, match=name):
        read_study(tmp_path / name)


def test_real_exports(data):
    siemens = read_study(data / "dicom/siemens_cine")
    assert (len(siemens.slices), siemens.phases, siemens.plane) == (2, 25, "short-axis")
    plain, *others = (open_loop(path).images for path in sorted((data / "dicom").glob("emri*")))
    assert len(others) == 2
    assert all(np.array_equal(plain, other) for other in others)
    assert read_study(data / "dicom/OBXXXX1A_rle_2frame.dcm").spacing_mm == pytest.approx((0.2623, 0.2623), abs=1e-4)
