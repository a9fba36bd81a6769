import csv
import io
from collections import Counter
from pathlib import Path

import pytest

from tsg_bench.cases.built_in import Target, load_cases
from tsg_bench.cases.files import read_cases
from tsg_bench.cases.tempocontrol import temporal_accuracy
from tsg_bench.tables import read_table, write_table
from tsg_core import Spec
from tsg_core.cli import main
from tsg_core.errors import TSGError
from tsg_core.media.clip import sample_indices

PUBLISHED = Path(__file__).parents[3] / "shared" / "data" / "tempocontrol"
needs_published = pytest.mark.skipif(not PUBLISHED.exists(), reason="TempoControl's files are not at hand")


def mask(onset):
    return " ".join("0" * onset + "1" * (21 - onset))


ONE = f'prompt,temp_object,control_signal1\n"A bare wall, then a stop sign.",stop sign,{mask(5)}\n'
TWO = (
    "prompt,original_prompt,Object 1,Object 2,temp_object,static_object,control_signal1,control_signal2\n"
    f'"A pony grazes; later, a TV drops in.",a horse and a tv,pony,TV,TV,pony,{mask(10)},{mask(0)}\n'
)
OWN = 'id,prompt,spec,seed\nwalk,"A dog, then a cat.","dog then cat\nF cat",5001\n'


def resave(text, change=lambda rows: rows, **dialect):
    saved = io.StringIO()
    csv.writer(saved, **dialect).writerows(change(list(csv.reader(io.StringIO(text)))))
    return saved.getvalue()


SAVED_AS = {
    "Excel UTF-8": lambda text: resave(text).encode("utf-8-sig"),
    "semicolons": lambda text: resave(text, delimiter=";").encode("cp1252"),
    "Unicode text": lambda text: resave(text, delimiter="\t").encode("utf-16"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "all quoted": lambda text: resave(text, quoting=csv.QUOTE_ALL).encode(),
    "sep line": lambda text: ("sep=;\n" + resave(text, delimiter=";")).encode(),
    "title": lambda text: ('My prompts,,\n"Draft\n,,\n' + text + ",,\n\n# end\n").encode(),
    "padding": lambda text: resave(
        text, lambda rows: [["", *(f" {c} " for c in r), ""] for r in rows]
    ).encode(),
    "reordered": lambda text: resave(text, lambda rows: [[*r[::-1], "note"] for r in rows]).encode(),
    "headings": lambda text: resave(
        text, lambda rows: [[c.replace("_", " ").title() for c in rows[0]], *rows[1:], rows[0]]
    ).encode(),
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0").encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(data, *clip):
        (tmp_path / "cases.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        return read_cases([tmp_path / "cases.csv"], *clip)

    return read


@pytest.mark.parametrize("text", [ONE, TWO, OWN], ids=["one object", "two objects", "own"])
@pytest.mark.parametrize("saved", SAVED_AS)
def test_a_file_means_the_same_however_it_was_saved(text, saved, read):
    assert read(SAVED_AS[saved](text)) == read(text)


@needs_published
@pytest.mark.parametrize("saved", ["Excel UTF-8", "semicolons", "Unicode text"])
def test_all_published_rows_load_also_when_saved_again(saved, tmp_path):
    for file in PUBLISHED.glob("*.csv"):
        (tmp_path / file.name).write_bytes(SAVED_AS[saved](file.read_text(encoding="utf-8")))
    cases = read_cases([tmp_path])
    assert cases == read_cases([PUBLISHED])
    onsets = Counter((case.category, case.targets[0].mask[::4].index("1")) for case in cases[:80])
    assert onsets == {("one-object", onset): 20 for onset in (4, 8, 12, 16)}
    assert {(case.category, case.targets[0].mask.index("1")) for case in cases[80:]} == {("two-objects", 10)}
    assert len(cases) == 162 and {case.seed for case in cases} == {42}


@pytest.mark.parametrize(
    ("bin_", "length", "fps", "first_sample"),
    [(5, 81, 16, 4), (9, 81, 16, 8), (13, 121, 24, 12), (17, 81, 16, 16), (9, 49, 8, 7), (17, 49, 8, 17)],
)
def test_a_published_onset_keeps_its_second_on_any_clip(bin_, length, fps, first_sample, read):
    (case,) = read(ONE.replace(mask(5), mask(bin_)), length, fps)
    wanted = [i >= first_sample for i in range(21)]
    assert [case.targets[0].mask[frame] == "1" for frame in sample_indices(length)] == wanted
    assert Spec.parse(case.spec).on_grid(21, (length - 1) / fps).example() == {"stop sign": wanted}
    assert temporal_accuracy(case.targets, [{"stop sign"} if seen else set() for seen in wanted]) == 1


def test_each_constant_stretch_becomes_an_always(read):
    (case,) = read(TWO)
    assert case.spec.splitlines()[2:] == ["G[0, 1/2) !TV", "G[1/2, 1] TV", "G[0, 1] pony"]
    assert [(target.name, target.original) for target in case.targets] == [("TV", "tv"), ("pony", "horse")]


@pytest.mark.parametrize(
    "written", ['"[0, 1, 1, 0]"', "0.0 1.0 1.0 0.0", "０ １ １ ０", "'0  1 1 0", "0;1;1;0"]
)
def test_other_masks_are_used_as_written(written, read):
    assert read(ONE.replace(mask(5), written))[0].targets[0].mask == "0110"


@pytest.mark.parametrize("typed", ["pony.", "ｐｏｎｙ"])
def test_names_as_people_type_them(typed, read):
    assert read(TWO.replace(",pony", f",{typed}")) == read(TWO)
    assert read(f"prompt,spec,category\na dog,F dog,{typed.upper()}")[0].category == "pony"


def test_a_two_object_frame_is_right_only_with_the_static_object():
    targets = [Target("TV", "tv", "0011"), Target("pony", "horse", "1111")]
    assert temporal_accuracy(targets, [{"pony"}, set(), {"tv"}, {"Pony", "tv", "cup"}]) == 0.5
    horses = [{"horse"}, {"horse", "tv"}, {"horse", "tv"}, {"horse", "tv"}]
    assert (temporal_accuracy(targets, horses), temporal_accuracy(targets, horses, original=True)) == (
        0,
        0.75,
    )


@pytest.mark.parametrize(
    "seed", ['"5,001"', "5.001", "5 001", "5001.0", "５００１", "'5001", "5.001E+03", '"5,00100e3"']
)
def test_seeds_as_spreadsheets_write_them(seed, read):
    assert read(OWN.replace("5001", seed))[0].seed == 5001


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row with the columns prompt and spec, or prompt and temp_object"),
        (ONE.splitlines()[0], "no rows"),
        (
            ONE.replace(mask(5), "1.11111E+15"),
            "line 2: control_signal1 is '1.11111E\\+15', which is not a mask",
        ),
        (ONE.replace(mask(5), "111111"), "not a mask"),
        (ONE.replace(mask(5), "0 0.5 1"), "not a mask"),
        (ONE.replace(",stop sign,", ",,"), "line 2: temp_object is empty"),
        (ONE.replace(",stop sign,", ",kite,"), "line 2: The concept kite is not in the prompt"),
        (ONE.replace('"', ""), "line 2: the row has 4 cells and the header 3"),
        (ONE.replace('."', "."), "line 2: this is not valid CSV"),
        (ONE.replace("prompt,", "prompt,Prompt,"), "two columns called prompt"),
        (TWO.replace("TV,pony,0", "TV,tv,0"), "two different objects"),
        (OWN + OWN.split("\n", 1)[1].replace("walk", "WALK"), "line 4: The id WALK is used twice"),
        (OWN.replace("walk", "../walk"), "cannot be a file name"),
        (OWN.replace("walk", "NUL"), "cannot be a file name"),
        (OWN.replace("F cat", "F["), "line 2: in the spec, line 2"),
        (OWN.replace("5001", "5.1E+18"), "not a whole number"),
        (OWN.replace("5001", "5.00E+03"), "may have rounded it"),
        (OWN.replace("5001", "5.0015E+03"), "not a whole number"),
        (OWN.replace("dog,", "café dog,").encode("cp1252"), "line 2.*Save it as UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, read):
    with pytest.raises(TSGError, match=message):
        read(text)


def test_tempocontrols_folder_gives_the_papers_two_files_and_names_the_rest(tmp_path, capsys):
    actions = f"prompt,temp_object,static_object,control_signal1,mov_sec\nA fox digs.,digs,fox,{mask(5)},1\n"
    files = {
        "one_object": ONE,
        "two_objects": TWO,
        "one_object_without_temporal_cues": ONE,
        "action": actions,
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
    assert [case.id for case in read_cases([tmp_path])] == ["one-object-001", "two-objects-001"]
    assert "Left out action.csv, one_object_without_temporal_cues.csv" in capsys.readouterr().err
    with pytest.raises(TSGError, match="action prompts"):
        read_cases([tmp_path / "action.csv"])


def test_every_arm_gets_the_timed_sentences(read):
    (case,) = read("prompt,spec\nA lawn.,0-2s: a dog runs past\n")
    assert "a dog runs past" in case.prompt.lower()


def test_paths_that_hold_no_cases(tmp_path):
    for path, message in (
        (tmp_path, "no .csv file"),
        (tmp_path / "a.xlsx", "workbook"),
        (tmp_path / "b", "path"),
    ):
        with pytest.raises(TSGError, match=message):
            read_cases([path])
    for name, text in (("one.csv", ONE), ("own.csv", OWN)):
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert len(read_cases([tmp_path / "one.csv"] * 2)) == 1
    with pytest.raises(TSGError, match="separately"):
        read_cases([tmp_path])
    with pytest.raises(TSGError, match="too short"):
        read_cases([tmp_path / "one.csv"], 17, 16)


def test_the_built_in_cases_survive_a_trip_through_csv(tmp_path):
    file = tmp_path / "cases.csv"
    assert [main(["bench", "cases", "--csv", str(file)]) for _ in range(2)] == [0, 2]
    assert tuple(read_cases([file])) == load_cases()


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    texts = ["=1+1", "-a", "@b", "'=c", "'d", "猫"]
    write_table(tmp_path / "t.csv", [{"text": text, "number": -1} for text in texts])
    lines = (tmp_path / "t.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines[1:4] == ["'=1+1,-1", "'-a,-1", "'@b,-1"]
    assert [row.get("text") for row in read_table(tmp_path / "t.csv", [["text"]])] == texts
