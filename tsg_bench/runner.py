"""The one loop that takes a benchmark through its tasks, and the journal from which it resumes."""

import gc
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from tqdm import tqdm

from .store import locked, read_versioned, require_own_folder, require_same, write_versioned

Task = TypeVar("Task")
Attempt = Callable[[Task], bool]  # does a task and stores its result; False if it should be tried again


def work_through(
    title: str,
    tasks: Sequence[Task],
    needs: Callable[[Task], bool],
    load: Callable[[], Attempt[Task]],
    retries: int = 0,
) -> None:
    """Attempts each task that still needs it. `load` is only called if one does, and its model is freed."""
    todo = list(filter(needs, tasks))
    if not todo:
        return
    attempt = load()
    try:
        with tqdm(desc=title, total=len(tasks), initial=len(tasks) - len(todo), smoothing=0) as bar:
            for _ in range(1 + retries):
                failed = []
                for task in todo:
                    if attempt(task):
                        bar.update()
                    else:
                        failed.append(task)
                        bar.set_postfix(failed=len(failed))
                todo = failed
    finally:
        del attempt
        gc.collect()
        torch.cuda.empty_cache()


class Journal:
    """Each finished task's result, as JSON under its name. Without a folder it is kept in memory."""

    def __init__(
        self,
        name: str = "trials",
        folder: Path | None = None,
        settings: Mapping[str, object] | None = None,
        section: str = "results",
    ) -> None:
        self._name, self._section = name, section
        self._path = folder and folder / f"{name}.json"
        self._settings = json.loads(json.dumps(settings or {}, default=str))
        self.results: dict[str, Any] = {}
        if self._path:
            require_own_folder(self._path.parent, self._path.name)
        if self._path and self._path.is_file():
            before, self.results = read_versioned(
                self._path,
                lambda data: (dict(data["settings"]), dict(data[section])),
                "Choose another --out.",
            )
            unset = dict.fromkeys([*before, *self._settings])
            require_same(unset | before, unset | self._settings)

    def run(
        self, tasks: Mapping[str, Callable[[], Any]], needs: Callable[[str], bool] | None = None
    ) -> dict[str, Any]:
        """The result of each task. By default a task is run only if it has none yet."""

        def attempt(task: str) -> bool:
            # Through JSON, so that a resumed run sees just what a fresh one does.
            self.results[task] = json.loads(json.dumps(tasks[task]()))
            if self._path:
                with locked(self._path.parent):
                    write_versioned(self._path, {"settings": self._settings, self._section: self.results})
            return True

        work_through(
            self._name, list(tasks), needs or (lambda task: task not in self.results), lambda: attempt
        )
        return {task: self.results[task] for task in tasks}
