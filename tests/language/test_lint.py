import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tsg_core.cli import main
from tsg_core.files import read_text

TEXT = 'let 猫 = "café cat"\n猫 appears at 2s\n'


@pytest.fixture
def lint(tmp_path, capsys):
    def run(data, *options):
        (tmp_path / "spec.tsg").write_bytes(data)
        status = main(["lint", str(tmp_path / "spec.tsg"), "--json", *options])
        return status, json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(lint, encoding, newline):
    status, result = lint(TEXT.replace("\n", newline).encode(encoding))
    assert (status, result["diagnostics"], result["satisfiable"]) == (0, [], True)
    assert result["example"] == {"猫": [False] * 8 + [True] * 13}
    assert result["lines"][0]["formula"] == "!猫 & !猫 U[2s, 2s] G 猫"


def test_a_legacy_code_page_is_named(lint):
    status, result = lint("G a\nG café".encode("cp1252"))
    assert status == 2
    assert "line 2" in result["error"] and "Save it as UTF-8" in result["error"]


@pytest.mark.parametrize(
    ("text", "options", "status"), [("G a", [], 0), ("G a", ["--json"], 0), ("F (", ["--json"], 2)]
)
def test_a_closed_pipe_leaves_the_exit_code_alone(tmp_path, text, options, status):
    (tmp_path / "spec.tsg").write_text(text)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "tsg_core", "lint", tmp_path / "spec.tsg", *options]
    with open(writer, "wb") as pipe:
        ended = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    assert (ended.returncode, ended.stderr) == (status, b"")


def test_every_fault_is_listed(lint):
    status, result = lint(b"G[0, 2] a\nG b\nF (")
    assert (status, [d["line"] for d in result["diagnostics"]]) == (2, [1, 3])
    status, result = lint(b"G a\nF b\nF !a")
    assert (status, result["satisfiable"], [d["line"] for d in result["diagnostics"]]) == (2, False, [1, 3])


def test_the_grid_follows_the_options(lint):
    assert lint(b"a from 1s to 3s")[0] == 0
    assert "past the end" in lint(b"a from 1s to 3s", "--length", "33")[1]["diagnostics"][0]["message"]


@pytest.mark.parametrize("argv", [["lint", "no such file"], ["lint"], ["nonsense"], ["bench", "nonsense"]])
def test_bad_usage_is_one_json_value(argv, capsys):
    assert main([*argv, "--json"]) == 2
    assert json.loads(capsys.readouterr().out)["error"]


def test_linting_needs_no_torch(tmp_path):
    (tmp_path / "spec").write_text(TEXT, encoding="utf-8")
    code = "import sys; sys.modules['torch'] = None; from tsg_core.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "lint", tmp_path / "spec"]
    assert subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True).returncode == 0


def test_a_stray_zero_byte_does_not_make_a_file_utf_16(lint):
    status, result = lint(b"G dog\nF cat\x00")
    assert status == 2
    assert "U+0000" in result["diagnostics"][0]["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["G a", "□(a ∧ ¬b) → ◇c", "# ©®™ ±±±\n猫 throughout"])
def test_a_short_or_symbolic_spec_is_decoded_exactly(tmp_path, text, encoding):
    (tmp_path / "spec").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "spec") == text


def test_a_legacy_code_page_that_is_also_utf_8_shows_in_the_read_back(lint):
    assert lint("0-2s: 猫".encode("gbk"))[1]["lines"][0]["english"].startswith("“è”")
