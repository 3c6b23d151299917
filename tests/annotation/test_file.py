import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from phitrack import scenes
from phitrack.annotation import MissingSource, Project
from phitrack.errors import InputError

EDITOR = """
import sys, itertools, numpy as np
from phitrack.annotation import Project
project = Project.open(sys.argv[1])
for number in itertools.count(1):
    with project.edit("Both"):
        project.update_object(1, name=str(number))
        project.set_keyframe(1, 0, np.arange(72 * 120).reshape(72, 120) < number)
    print(number, flush=True)
"""


def test_after_a_kill_it_opens_with_every_finished_edit(tracked):
    tracked.close()
    for seed in range(3):
        with subprocess.Popen([sys.executable, "-c", EDITOR, tracked.path], stdout=subprocess.PIPE) as editor:
            first = editor.stdout.readline()
            time.sleep(random.Random(seed).uniform(0, 0.1))
            editor.kill()
            finished = int((first + editor.stdout.read()).split()[-1])
        with Project.open(tracked.path) as project:
            assert int(project.objects[1].name) == project.mask(1, 0).sum() in (finished, finished + 1)
            assert project.mask(1, 10).any()


def test_it_is_one_file_that_finds_its_source_after_both_are_moved(tracked, tmp_path):
    mask = tracked.mask(1, 4)
    tracked.close()
    moved = shutil.move(tmp_path / "work", tmp_path / "élsewhere #1")
    assert sorted(path.name for path in moved.iterdir()) == ["a.phitrack", "frames"]
    with Project.open(moved / "a.phitrack") as project:
        assert project.source_path == moved / "frames"
        assert np.array_equal(project.mask(1, 4), mask)
        assert not project.timeline(1).stale.any()


def test_a_renamed_video_is_found_and_a_different_one_refused(tmp_path):
    video, other, path = tmp_path / "a.mp4", tmp_path / "other/b.mp4", tmp_path / "a.phitrack"
    other.parent.mkdir()
    for file, seed in ((video, 0), (other, 1)):
        scenes.runner(frames=4, shape=(48, 64), seed=seed).save(file)
    Project.create(path, video).close()
    video = video.rename(tmp_path / "renamed.mp4")
    Project.open(path).close()
    with pytest.raises(InputError, match="not the source"):
        Project.open(path, other)
    away = video.rename(other.with_name("away.mp4"))
    with pytest.raises(MissingSource, match="not there"):
        Project.open(path)
    shutil.copy(other, video)
    with pytest.raises(MissingSource, match="different"):
        Project.open(path)
    Project.open(path, away).close()
    with Project.open(path) as project:
        assert project.source_path == away


def test_two_programs_do_not_share_a_project(project):
    with pytest.raises(InputError, match="open in another"):
        Project.open(project.path)


def test_other_files_are_refused_and_left_as_they_are(project, clip, tmp_path):
    project.close()
    with pytest.raises(InputError, match="already exists"):
        Project.create(project.path, clip)
    whole = project.path.read_bytes()
    for content, message in ((b"", "not a phitrack"), (b"text" * 99, "not a phitrack"), (whole[:5000], "damaged")):
        (path := tmp_path / "bad.phitrack").write_bytes(content)
        with pytest.raises(InputError, match=message):
            Project.open(path)
        assert path.read_bytes() == content
    with closing(sqlite3.connect(project.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer phitrack"):
        Project.open(project.path)


def test_a_failed_creation_leaves_no_file(clip):
    with pytest.raises(InputError, match="unknown setting"):
        Project.create(clip.parent / "a.phitrack", clip, overrides=["no=1"])
    assert [path.name for path in clip.parent.iterdir()] == ["frames"]


def test_a_full_disk_loses_only_the_edit_that_did_not_fit(tracked):
    tracked._document.database.run("PRAGMA max_page_count = 1")
    with pytest.raises(InputError, match="disk is full"):
        tracked.set_keyframe(1, 3, np.random.default_rng(0).random(tracked.shape) > 0.5)
    assert tracked.keyframes(1) == [2, 7, 12]
    assert not tracked.timeline(1).stale.any()
