import json
import re
from collections import Counter
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest

from tsg_bench.cases.built_in import by_category, choose, entities, load_cases
from tsg_core import Spec
from tsg_core.checker.json_protocol import Form
from tsg_core.checker.labels import Subject
from tsg_core.cli import main
from tsg_core.logic.templates import TEMPLATES
from tsg_core.media.clip import SAMPLES
from tsg_core.pipelines.presets import PRESETS
from tsg_core.pipelines.prompts import bind_prompt

CASES = load_cases()
SPECS = {case.id: Spec.parse(case.spec) for case in CASES}
PAPER = Path(__file__).parents[3] / "shared" / "papers" / "tsg.txt"


def runs_of_words(text, length):
    words = re.findall(r"[a-z]+", text.lower())
    return {tuple(words[i : i + length]) for i in range(len(words) - length + 1)}


def test_eleven_categories_of_twenty_with_the_papers_seeds():
    assert Counter(case.category for case in CASES) == {template.id: 20 for template in TEMPLATES}
    assert sorted(case.seed for case in CASES) == list(range(5001, 5221))
    assert next(case.seed for case in CASES if case.id == "2st-181") == 5181


def test_fifty_entities_whose_states_are_all_used():
    assert Counter(entity.kind for entity in entities().values()) == {"object": 36, "setting": 14}
    states = {f"{name}_{state}" for name, entity in entities().items() for state in entity.states}
    assert all(len(entity.states) >= 2 for entity in entities().values())
    assert {name for spec in SPECS.values() for name in spec.concepts if "_" in name} == states


def test_a_case_gives_each_role_its_concept():
    assert next(case.spec for case in CASES if case.id == "trg-042") == (
        'let signal_red = "red" as "a traffic light with its red lamp lit"\n'
        'let signal_green = "green" as "a traffic light with its green lamp lit"\n'
        'let car = "car" as "a car"\n'
        "hold[0, 1/3) (signal_red & !signal_green & !car)\n"
        "hold[1/3, 2/3) (signal_red & car & !signal_green)\n"
        "hold[2/3, 1] (signal_green & car & !signal_red)"
    )


def test_the_states_of_a_case_belong_to_one_entity():
    for case in CASES:
        owners = {name.partition("_")[0] for name in SPECS[case.id].concepts if "_" in name}
        assert len(owners) == (case.category in ("2st", "tst", "rsr", "pst", "trg", "afs")), case.id


def test_every_case_is_satisfiable_on_every_models_grid_and_the_checkers():
    clips = [(p.latent_frames, Fraction(p.length - 1, p.fps)) for p in PRESETS.values()]
    grids = {(frames, seconds) for latent, seconds in clips for frames in (latent, SAMPLES)}
    assert grids == {(21, 5), (31, 5), (13, 6), (21, 6)}
    for case in CASES:
        for frames, seconds in grids:
            grid = SPECS[case.id].on_grid(frames, seconds)
            assert grid.satisfiable() and not grid.diagnostics(), (case.id, frames)


def test_every_phrase_binds_to_tokens_of_its_own_under_the_real_t5_tokenizer():
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    except OSError as error:
        pytest.skip(f"T5's tokenizer cannot be downloaded: {error}")
    for case in CASES:
        assert tokenizer.unk_token_id not in tokenizer(case.prompt).input_ids, case.id
        for family in ("wan", "cogvideox"):
            binding = bind_prompt(SPECS[case.id], case.prompt, tokenizer, family)
            tokens = [token for tokens in binding.tokens.values() for token in tokens]
            assert not binding.missing and len(tokens) == len(set(tokens)), case.id


def test_prompts_do_not_share_a_sentence_frame():
    runs = {case.id: runs_of_words(case.prompt, 4) for case in CASES}
    for a, b in combinations(runs, 2):
        assert len(runs[a] & runs[b]) < 0.25 * min(len(runs[a]), len(runs[b])), (a, b)
    assert max(Counter(tuple(case.prompt.split()[:3]) for case in CASES).values()) <= 3


@pytest.mark.skipif(not PAPER.exists(), reason="the paper's text is not next to the checkout")
def test_no_prompt_repeats_nine_words_of_the_paper():
    paper = runs_of_words(PAPER.read_text(encoding="utf-8"), 9)
    assert [case.id for case in CASES if runs_of_words(case.prompt, 9) & paper] == []


def test_a_subset_covers_the_categories_evenly_and_grows_without_losing_a_case():
    subset = choose(CASES, limit=25)
    assert sorted(map(len, by_category(subset).values())) == [2] * 8 + [3] * 3
    assert set(subset) < set(choose(CASES, limit=26))


def test_command_lists_the_cases_and_says_whose_they_are(capsys):
    assert main(["bench", "cases", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert len(listed) == 220 and {"id", "category", "prompt", "spec"} <= set(listed[0])
    assert main(["bench", "cases", "--category", "exr", "--limit", "1"]) == 0
    assert re.search("exr-061.*1 of 220 cases.*model-written", capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize(
    ("flags", "message"), [(["--category", "x"], "Choose among 2st, tst"), (["--limit", "0"], "at least 1")]
)
def test_command_refuses_an_empty_choice(flags, message, capsys):
    assert main(["bench", "cases", *flags]) == 2
    assert message in capsys.readouterr().err


def test_the_papers_protocol_asks_about_each_cases_states_together_and_its_entities_apart():
    for name, spec in SPECS.items():
        subjects = [Subject(concept, spec.concept(concept).description) for concept in spec.concepts]
        form, states = Form.for_subjects(subjects), sum("_" in concept for concept in spec.concepts)
        assert len(form.presence) == len(subjects) - states and len(form.states) == bool(states), (name, form)
