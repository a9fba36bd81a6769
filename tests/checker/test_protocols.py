import numpy as np
import pytest
from support.vlms import ScriptedVLM

from tsg_core import Spec
from tsg_core.checker.cache import CachedLabeller, FolderStore, MemoryStore
from tsg_core.checker.check import check
from tsg_core.checker.json_protocol import Form, InvalidReply, JSONLabeller, ProtocolError
from tsg_core.checker.labels import Subject
from tsg_core.checker.vlm import answer_tokens
from tsg_core.checker.yes_no import YesNoLabeller, question
from tsg_core.errors import TSGError
from tsg_core.media.clip import sample_frames

POSES = 'let first = "stands" as "a standing dog"\nlet later = "sits" as "a sitting dog"\n'
FORM = Form.for_subjects([Subject(d, d) for d in ("a standing dog", "sitting dog", "traffic cone")])


def reds(*levels):
    return sample_frames(np.array([np.full((2, 2, 3), level, float) for level in levels]), fps=1)


class Biased(ScriptedVLM):
    """Says yes to a blank frame with a set probability."""

    def __init__(self, blank, guesses=True):
        super().__init__()
        self.guesses_on_empty_scenes = guesses
        self.blank = blank

    def answer_probabilities(self, frames, questions):
        if frames[0].getpixel((0, 0)) == (128, 128, 128):
            return [[self.blank, 1 - self.blank] for _ in questions]
        return super().answer_probabilities(frames, questions)


@pytest.mark.parametrize(
    ("description", "asked"),
    [
        ("cat", "Is there a cat in this image?"),
        ("open door", "Is there an open door in this image?"),
        ("bus", "Is there a bus in this image?"),
        ("red  balloons", "Are there red balloons in this image?"),
        ("a person who is standing", "Is there a person who is standing in this image?"),
        ("the door is open.", "Does this image show the door is open?"),
        ("2 dogs", "Does this image show 2 dogs?"),
        ("猫", "Is there 猫 in this image?"),
        ("Is it raining?", "Is it raining?"),
    ],
)
def test_questions(description, asked):
    assert question(description) == f"{asked} Answer yes or no."


@pytest.mark.parametrize(
    ("blank", "labels"),
    [
        (0.01, (False, None, True, True, True)),  # a sure model is taken at its word
        (0.5, (False, False, False, None, True)),  # what a blank frame gets is no evidence
        (1.0, (False, False, False, False, True)),  # a description that is true of a blank frame
    ],
)
def test_probabilities_become_labels(blank, labels):
    labelled = YesNoLabeller(Biased(blank)).label(reds(0.1, 0.52, 0.6, 0.75, 0.95), [Subject("cat", "cat")])
    assert labelled.traces["cat"].labels == labels


def test_only_a_model_known_to_guess_is_shown_a_blank_frame_and_only_once():
    cat, sure, guessing = [Subject("cat", "cat")], Biased(1.0, guesses=False), Biased(1.0)
    assert YesNoLabeller(sure).label(reds(0.1, 0.6), cat).traces["cat"].labels == (False, True)
    labeller = YesNoLabeller(guessing)
    first = labeller.label(reds(0.1, 0.6), cat)
    guessing.blank = 0.01
    assert labeller.label(reds(0.1, 0.6), cat) == first


def test_a_model_that_avoids_the_question_is_reported():
    vlm = ScriptedVLM()
    vlm.answer_probabilities = lambda frames, questions: [[0.002, 0.0001]]
    report = check(reds(0, 1), Spec.parse("G cat"), YesNoLabeller(vlm))
    assert "neither yes nor no on 2 of 2 frames" in report.summary()


def test_answer_tokens_skip_pieces_that_answers_share():
    pieces = {"yes": [1], "Yes": [2], "no": [3], " yes": [9, 1], " no": [9, 3]}
    assert answer_tokens(("yes", "no"), lambda text: pieces.get(text, [0])) == [[1, 2], [3]]
    with pytest.raises(TSGError, match="cannot tell the answers"):
        answer_tokens(("yes", "no"), lambda text: [0])


def test_states_of_one_entity_share_a_field():
    descriptions = [
        "person",
        "dog",
        "a dog, lying",
        "sitting dog",
        "red traffic light",
        "green traffic light",
    ]
    form = Form.for_subjects([Subject(d, d) for d in descriptions])
    assert form.presence == ("dog", "person")
    assert form.states == {
        "state of dog": ("dog, lying", "sitting dog"),
        "state of traffic light": ("green traffic light", "red traffic light"),
    }


@pytest.mark.parametrize(
    ("reply", "cone_sitting_standing"),
    [
        ('{"traffic cone": "present", "state of dog": ["sitting dog"]}', (True, True, False)),
        ('```json\n{"Traffic_Cone": " ABSENT", "state": ["A Standing\u2011Dog"]}\n```', (False, False, True)),
        ('{"state of dog": ["sitting dog", "standing dog"], "mood": 3}', (None, True, True)),
        ('{"traffic cone": "unclear", "state of dog": []}', (None, False, False)),
        ('{"traffic cone": "absent", "traffic-cone": "Absent", "state": ["Unclear"]}', (False, None, None)),
    ],
)
def test_replies_are_normalised(reply, cone_sitting_standing):
    assert tuple(FORM.parse(reply).values()) == cone_sitting_standing


@pytest.mark.parametrize(
    "reply",
    [
        "A dog sits by a cone.",
        '[["traffic cone", "present"]]',
        "{}",
        '{"traffic cone": true}',
        '{"traffic cone": "maybe"}',
        '{"traffic cone": "present", "traffic_cone": "absent"}',
        '{"traffic cone": "present", "traffic cone": "absent"}',
        '{"state of dog": "sitting dog"}',
        '{"state of dog": {}}',
        '{"state of dog": ["flying dog"]}',
        '{"state of dog": ["unclear", "sitting dog"]}',
    ],
)
def test_invalid_replies(reply):
    with pytest.raises(InvalidReply):
        FORM.parse(reply)


def test_two_retries_and_every_raw_reply_is_kept():
    replies = ["Sure!", '{"cat": "yes"}', '{"cat": "present"}', '{"cat": "absent"}']
    vlm = ScriptedVLM(list(replies))
    report = check(reds(0, 1), Spec.parse("F cat"), JSONLabeller(vlm)).to_dict()
    assert report["labels"] == {"cat": ["present", "absent"]}
    assert report["replies"] == [replies[:3], replies[3:]]
    correction, history = vlm.asked[2]
    assert '"cat" must be one of' in correction
    assert [reply for _, reply in history] == replies[:2]
    assert vlm.asked[3][1] == ()


def test_a_third_bad_reply_is_an_error_and_is_not_stored():
    vlm = ScriptedVLM(['{"cat": "absent"}', "one", "two", "three", *['{"cat": "present"}'] * 2])
    labeller = CachedLabeller(JSONLabeller(vlm), MemoryStore())
    with pytest.raises(ProtocolError, match="frame 1 in 3 tries") as failure:
        check(reds(0, 1), Spec.parse("G !cat"), labeller)
    assert failure.value.replies == ("one", "two", "three")
    assert check(reds(0, 1), Spec.parse("G cat"), labeller).satisfied


@pytest.mark.parametrize("protocol", [YesNoLabeller, JSONLabeller])
def test_the_labeller_never_sees_the_schedule(protocol):
    asked = []
    for schedule in ("G[0, 0.4] first & G[0.6, 1] later", "later U[1s, 1s] first"):
        vlm = ScriptedVLM(['{"state": []}'] * 3)
        check(reds(0, 1, 0), Spec.parse(POSES + schedule), protocol(vlm))
        asked.append(vlm.asked)
    assert asked[0] == asked[1]
    assert "first" not in str(asked[0])


@pytest.mark.parametrize("protocol", [YesNoLabeller, JSONLabeller])
def test_a_change_of_timing_reuses_the_labels(protocol, tmp_path):
    vlm = ScriptedVLM(['{"cat": "absent"}', '{"cat": "present"}'])
    clip = reds(0, 1)
    first = check(clip, Spec.parse("G cat"), CachedLabeller(protocol(vlm), FolderStore(tmp_path)))
    vlm.asked.clear()
    second = check(clip, Spec.parse("cat at 1s"), CachedLabeller(protocol(vlm), FolderStore(tmp_path)))
    assert (first.satisfied, second.satisfied, vlm.asked) == (False, True, [])
    for key in ("labels", "probabilities", "replies"):
        assert first.to_dict()[key] == second.to_dict()[key]


def test_other_frames_words_or_models_are_asked_anew(tmp_path):
    store, vlm = FolderStore(tmp_path), ScriptedVLM()

    def asked(clip, text):
        vlm.asked.clear()
        check(clip, Spec.parse(text), CachedLabeller(YesNoLabeller(vlm), store))
        return vlm.asked[0] if vlm.asked else []

    assert asked(reds(0, 1), "G cat") == [question("cat")]
    assert asked(reds(0, 1), "G cat & F dog") == [question("dog")]
    assert asked(reds(1, 0), "G cat") == []
    assert asked(reds(1, 0.2), "G cat") == [question("cat")]
    assert len(vlm.asked) == 1
    assert asked(reds(0, 1), 'let cat = "cat" as "a lion"\nG cat') == [question("a lion")]
    for file in tmp_path.iterdir():
        file.write_text('{"labels"', encoding="utf-8")
    assert asked(reds(0, 1), "G cat") == [question("cat")]
    assert asked(reds(0, 1), "F cat") == []
    vlm.identity = "retrained"
    assert asked(reds(0, 1), "F cat") == [question("cat")]


def test_the_memory_store_keeps_what_was_used_last():
    store = MemoryStore(capacity=2)
    store.put("a", "1")
    store.put("b", "2")
    store.get("a")
    store.put("c", "3")
    assert [store.get(key) for key in "abc"] == ["1", None, "3"]
