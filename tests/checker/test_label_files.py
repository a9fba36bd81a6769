import json

import numpy as np
import pytest

from tsg_core.checker.label_file import FileLabeller
from tsg_core.checker.labels import Subject
from tsg_core.errors import TSGError
from tsg_core.media.clip import sample_frames

CLIP = sample_frames(np.zeros((5, 2, 2, 3)), fps=2, samples=3, name="take 1.mp4")
SUBJECTS = [Subject("cat", "a cat"), Subject("red_ball", "red ball")]
EXPECTED = {"cat": (False, None, True), "red_ball": (True, True, False)}
TABLE = "frame,cat,red_ball\n0,0,1\n2,?,1\n4,1,0\n"


def labels(labeller):
    return {name: trace.labels for name, trace in labeller.label(CLIP, SUBJECTS).traces.items()}


@pytest.mark.parametrize(
    "text",
    [
        '{"cat": "0?1", "red_ball": "110", "unused": "what"}',
        '{"cat": [0, null, 1.0], "Red Ball": [true, true, false]}',
        '{"version": 1, "labels": {"cat": ["absent", "Unclear", " PRESENT"], "red-ball": "yes, yes, no"}}',
        '{"take 1.mp4": {"cat": "0?1", "red_ball": "110"}, "take 2.mp4": {"cat": "111"}}',
        '{"cat": "01?01", "red_ball": "10110"}',  # one for every frame of the clip
        "｛“cat”：“０？１”，\u00a0“red_ball”：“１１０”｝",
        "# my notes\ncat: 0 ? 1  # the tail shows first\n\n“red ball” = [1, 1, 0]",
        "cat：０？１\nred_ball:\tpresent\tpresent\tabsent",
        TABLE,
        f"```csv\n{TABLE}```",
        TABLE.replace("\n2,", "\n#N/A,"),
        '```json\n// checked twice\n{"cat": "0?1", "red_ball": "110"}\n```',
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", "   "),
        TABLE.replace(",", "，"),
        'sep=;\nLabels for take 1;;\n\n"CAT";"Red ball";note\n0,0;TRUE;\n;;\nn/a;TRUE;"a; b"\n1,0;FALSE;\n',
        "| cat | red_ball |\n|---|---|\n| no | yes |\n| ? | yes |\n| yes | no |",
        "concept,0,2,4\ncat,0,?,1,,\nred_ball,1,1,0",
        "cat 0?1\nred_ball 110",
        "Take 1;;;\n\nconcept;0,0;1,0;2,0\ncat;0,0;?;1,0\nred_ball;1,0;1,0;0,0",
        "id,concept,Frame 0,Frame 2,Frame 4,total,note\n7,cat,0,?,1,1,shy\n8,red_ball,1,1,0,2,",
        "concept,looks like,0:00,0:01,0:02\ncat,a cat,0,?,1\nred_ball,a ball,1,1,0",
        "cat,0E+00,?,1.000\nred_ball,1.00E+00,1,0",
        "cat,a cat,0,?,1\nred_ball,a ball,1,1,0",
        "cat\nFrame #,cat,red_ball\n1,0,1\n3,?,1\n5,1,0",
        "Time (ms);cat;red_ball\n0;0;1\n1000;?;1\n2000;1;0",
        "t,cat,red_ball\n0 s,0,1\n1 s,?,1\n1.5 s,?,1\n2 s,1,0",
    ],
)
def test_every_spelling_means_the_same(text):
    assert labels(FileLabeller(text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_from_windows(tmp_path, encoding):
    (tmp_path / "labels.csv").write_bytes(TABLE.replace("\n", "\r\n").encode(encoding))
    assert labels(FileLabeller.read(tmp_path / "labels.csv")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "the file is empty"),
        ('{"cat": "0?1"}', "no labels for red_ball; the names found are: cat"),
        ("dog,ball\n1,1", "no labels for cat"),
        ('{"cat": "01", "red_ball": "110"}', "cat has 2 labels, but 3 of the clip's 5 frames"),
        ('{"cat": [0, 0.7, 1], "red_ball": "110"}', "cat, label 2: '0.7' is not a label"),
        ('{"cat": 101, "red_ball": "110"}', "in quotes"),
        ('{"cat": "001", "cat": "111", "red_ball": "110"}', "cat appears twice"),
        ("cat: 001\nCat: 111\nred_ball: 110", "cat is labelled 2 times"),
        ('{"cat": "001",\n}', "line [12], column"),
        ("[0, 1, 1]", "a list"),
        ("[" * 100_000, "nested too deeply"),
        ('{"version": 2, "labels": {}}', "version 2.*Update the pack"),
        ('{"version": 2, "tracks": []}', "version 2.*Update the pack"),
        ('{"other.mp4": {"cat": "001"}}', "labels other.mp4, and not take 1.mp4"),
        (TABLE.replace("?", ""), "line 3, column cat: '' is not a label"),
        (TABLE.replace("\n2,", "\n9,"), "line 4, column frame: the rows must be in the order"),
        ("concept,0,4,2\ncat,0,1,1\nred_ball,1,1,0", "line 1: the columns must be in the order"),
        ("Bild,cat,red_ball\n0,0,1\n10,1,1\n2,1,0", "line 4, column Bild: the rows must be in the order"),
        (
            "time,cat,red_ball\n0:01,0,1\n0:01.5,1,1\n0:02,1,0",
            "times cover 1 s to 2 s, and the clip lasts 2 s",
        ),
        (TABLE.replace("\n4,", "\n40,"), "frames cover 0 s to 20 s"),
        ('{"cat": ' + "1" * 5000 + "}", "far too long"),
        ("cat,0,,1\nred_ball,1,1,0", "line 1, label 2: '' is not a label"),
        ("cat: 0,,1,1\nred_ball: 110", "line 1, label 2: '' is not a label"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(text, message):
    with pytest.raises(TSGError, match=f"^labels.txt: .*{message}"):
        labels(FileLabeller(text, "labels.txt"))


def test_a_corrected_report_drops_its_stale_probabilities():
    report = {
        "labels": {"cat": "001", "red_ball": "110"},
        "probabilities": dict.fromkeys(EXPECTED, (0.1, 0.2, 0.9)),
    }
    traces = FileLabeller(json.dumps(report)).label(CLIP, SUBJECTS).traces
    assert (traces["cat"].probabilities, traces["red_ball"].probabilities) == ((0.1, 0.2, 0.9), None)
