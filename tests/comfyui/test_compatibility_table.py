import re

from tsg_bench.comfyui.checkout import REPO


def test_every_test_that_the_table_names_exists():
    page = (REPO / "docs" / "compatibility.md").read_text(encoding="utf-8")
    source = "".join(path.read_text(encoding="utf-8") for path in (REPO / "tests").glob("*/test_*.py"))
    named = set(re.findall(r"`(test_\w+)`", page))
    assert named and named <= set(re.findall(r"def (test_\w+)", source))
