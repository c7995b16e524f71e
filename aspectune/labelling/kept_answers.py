"""The answers so far, in a file beside the output. Each is written as it comes, so a kill loses none."""

import json
import threading
from contextlib import suppress
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import sha256


class KeptAnswers:
    """A line has either an answer, under a hash of its question, or the hash of an output that was written."""

    def __init__(self, out: Path) -> None:
        self.path = out.with_name(f"{out.name}.answers")
        self.answers: dict[str, str] = {}
        self._out, self._written, self._lock = out, set[str](), threading.Lock()
        for line in self.path.read_bytes().splitlines() if self.path.is_file() else ():
            with suppress(ValueError, KeyError, TypeError):  # a line that a kill has cut
                record = json.loads(line)
                if "written" in record:
                    self._written.add(record["written"])
                else:
                    self.answers[record["question"]] = record["answer"]

    def add(self, question: str, answer: str) -> None:
        self._append({"question": question, "answer": answer})
        self.answers[question] = answer

    def note_output(self, file: Path) -> None:
        """Remember the content that the output is about to get."""
        self._append({"written": sha256(file)})

    def require_replaceable_output(self) -> None:
        out = self._out
        if out.exists() and not (out.is_file() and sha256(out) in self._written):
            raise InputError(
                f"{out} exists, and is not as `label` has left it, so it is never overwritten. "
                "Rename it, and run the command again. No answer that has come is asked for twice."
            )

    def _append(self, record: dict[str, str]) -> None:
        with self._lock, self.path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(record))  # the line end comes first, as the last line may be cut
