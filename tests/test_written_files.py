"""No command overwrites a file that it did not write, and no write leaves anything behind."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from tsg_core.cli import main
from tsg_core.errors import TSGError
from tsg_core.files import write_whole, writing

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


def write(path, text, overwrite=False):
    with writing([path], overwrite):
        write_whole(path, text)


def test_only_a_file_as_tsg_left_it_is_replaced_unasked(tmp_path):
    path = tmp_path / "out.txt"
    path.touch()  # as mktemp leaves it
    write(path, "first")
    write(path, "second")
    path.write_bytes(b"edited")
    with pytest.raises(TSGError, match="--overwrite"):
        write(path, "third")
    with writing([path], overwrite=True):
        pass  # work that failed does not make the file ours
    with pytest.raises(TSGError, match="--overwrite"):
        write(path, "third")
    write(path, "fourth", overwrite=True)
    assert path.read_bytes() == b"fourth"


def test_a_stored_ledger_opens(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "fixtures/v2/written", tmp_path / "copy")
    (folder / "spec.tsg").write_bytes(b"red then green\n")
    write(folder / "spec.tsg", "blue")
    assert (folder / "spec.tsg").read_bytes() == b"blue"


@posix
def test_a_link_is_followed_and_the_mode_kept(tmp_path):
    link, target = tmp_path / "link", tmp_path / "elsewhere" / ("x" * 250)
    link.symlink_to(target)
    write(link, "first")
    target.chmod(0o600)
    write(link, "second")
    assert link.is_symlink() and target.read_bytes() == b"second" and target.stat().st_mode & 0o777 == 0o600


@posix
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write(pipe, "through")
    assert os.read(reader, 99) == b"through" and list(tmp_path.iterdir()) == [pipe]
    os.close(reader)


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(error, tmp_path, monkeypatch):
    def fail(*_):
        raise error

    (path := tmp_path / "out").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises((TSGError, KeyboardInterrupt)):
        write_whole(path, "new")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_the_demo_spares_other_files_and_the_spec_that_it_is_given(tmp_path, capsys):
    demo, spec = ["demo", "--out", str(tmp_path)], tmp_path / "spec.tsg"
    (tmp_path / "tsg.mp4").write_bytes(b"mine")
    assert main(demo) == 2 and "tsg.mp4 exists" in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
    assert main([*demo, "--overwrite"]) == 0
    spec.write_bytes(b"blue then red\r\n")
    assert main([*demo, "--spec", str(spec)]) == 0
    assert main(demo) == 2 and spec.read_bytes() == b"blue then red\r\n"
