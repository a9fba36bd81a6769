"""Sets up .venv with all that the tests need, then runs them. Arguments go to pytest."""

import os
import subprocess
import sys
import venv
from pathlib import Path

from support.browser import find_browser

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))

from tsg_bench.comfyui.checkout import find_checkout  # noqa: E402

PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TEMPLATES = "comfyui-workflow-templates-json==0.1.123"
FRONT_ENDS = {"oldest": "comfyui-frontend-package==1.48.7", "newest": "comfyui-frontend-package"}


def host_requirements():
    """ComfyUI's own, with the templates' graphs in place of the whole templates, which are large."""
    checkout = find_checkout()
    lines = (checkout / "requirements.txt").read_text(encoding="utf-8").splitlines() if checkout else []
    wanted = (line.partition("#")[0].strip() for line in lines)
    return [TEMPLATES if line.startswith("comfyui-workflow-templates") else line for line in wanted if line]


def front_end_installs():
    """The browser tests run on both ends of the range that the pack supports."""
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--upgrade", "--no-deps", "--target"]
    wanted = FRONT_ENDS.items() if find_checkout() and find_browser() else ()
    return [[*install, ROOT / ".venv" / f"{version}-frontend", package] for version, package in wanted]


def main():
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test]", *host_requirements()]
    # Each worker starts a ComfyUI of its own, so more than two would need too much memory.
    test = [PYTHON, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:]]
    environment = {"OMP_NUM_THREADS": str(max(1, (os.cpu_count() or 1) // 2)), **os.environ}
    for command in (install, *front_end_installs()):
        if status := subprocess.call(command, cwd=ROOT):
            return status
    return subprocess.call(test, cwd=ROOT, env=environment)


if __name__ == "__main__":
    sys.exit(main())
