import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def t5():
    places = (os.environ.get("COMFYUI_PATH"), ROOT.parent.parent, Path.home() / "comfy" / "ComfyUI")
    files = [Path(place, "comfy/text_encoders/t5_tokenizer/tokenizer.json") for place in places if place]
    if not (found := [file for file in files if file.is_file()]):
        pytest.skip("needs the T5 tokenizer of a ComfyUI checkout")
    return pytest.importorskip("tokenizers").Tokenizer.from_file(str(found[0]))
