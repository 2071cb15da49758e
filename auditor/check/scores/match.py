"""Which runs a row of scores is about."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from auditor.check.scores.row import Row
from auditor.probes.text import fingerprint
from auditor.study.run_record import prompt_key
from reports.audit.runs import RunRecord


class Matcher:
    def __init__(self, runs: Sequence[RunRecord]) -> None:
        self._by_id: dict[str, list[int]] = defaultdict(list)
        self._by_case: dict[str, list[int]] = defaultdict(list)
        self._by_prompt: dict[str, list[int]] = defaultdict(list)
        self._runs = runs
        for index, run in enumerate(runs):
            self._by_id[run.id].append(index)
            if run.case is not None:
                self._by_case[_plain(run.case)].append(index)
            if run.prompt is not None:
                self._by_prompt[run.prompt].append(index)

    def own_run(self, row: Row) -> list[int]:
        """The run that the row names by its id."""
        ids = [row.run] if row.run else [name for name in row.names if _plain(name) not in self._by_case]
        return next((self._by_id[each] for each in ids if each in self._by_id), [])

    def runs_of_case(self, row: Row) -> list[int]:
        for name in row.names:
            if found := self._by_case.get(_plain(name)) or self._by_prompt.get(name):
                return found
        for prompt in row.prompts:
            for text in (prompt, prompt.strip()):
                found = self._by_prompt.get(prompt_key(fingerprint(text)), [])
                # Cases that share a prompt are told apart by their ids alone.
                if len({self._runs[index].case for index in found}) == 1:
                    return found
        return []


def _plain(name: str) -> str:
    """macOS and Windows spell an accented letter differently."""
    return unicodedata.normalize("NFC", name.strip())
