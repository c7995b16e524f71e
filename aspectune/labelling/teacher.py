"""Getting each text's labels from a language model: side by side, once, and only if it has read the whole prompt."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from multiprocessing.pool import ThreadPool

from aspectune.data.document import Document
from aspectune.errors import InputError
from aspectune.labelling.answers import BadAnswer, read_answer
from aspectune.labelling.client import LanguageModel, RefusedRequest, Reply
from aspectune.labelling.guideline import Guideline, message_for
from aspectune.labelling.kept_answers import KeptAnswers

_WORD = re.compile(r"\w+")
_FEWEST_TOKENS_PER_WORD = 0.9
_CONTEXT_STEP = 1024  # of which context lengths are multiples
_TELLING_DIFFERENCE = 10  # in words, between two texts


@dataclass
class Usage:
    """Of this command."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


OnProgress = Callable[[int, int, Usage], None]
"""It gets the number of texts that are done, and that of all that are being asked."""


@dataclass(frozen=True)
class _Exchange:
    document: Document
    replies: list[Reply]  # the last one counts
    refusal: str | None = None


class Teacher:
    def __init__(self, model: LanguageModel, guideline: Guideline, kept: KeptAnswers, parallel: int) -> None:
        self._model, self._guideline, self._kept, self._parallel = model, guideline, kept, parallel
        self.usage = Usage()
        self.refusals: dict[str, str] = {}  # what the server has said, by text. These are asked again next time
        self._prompt_hash = hashlib.sha256(json.dumps([model.name, guideline.instructions]).encode()).hexdigest()
        self._words_of_instructions = _word_count(guideline.instructions)

    def has_answered(self, document: Document) -> bool:
        return self._question(document) in self._kept.answers

    def labels_of(self, document: Document) -> Document:
        """For a text that it has answered. Raises `BadAnswer`."""
        return read_answer(self._kept.answers[self._question(document)], document, self._guideline)

    def ask_all(self, documents: Sequence[Document], on_progress: OnProgress) -> None:
        """Ask about those that have no answer yet. The shortest and the longest go first, to try the server."""
        waiting = list({one.text: one for one in documents if not self.has_answered(one)}.values())
        if not waiting:
            return
        on_progress(0, len(waiting), self.usage)
        shortest = min(waiting, key=lambda document: len(document.text.encode()))
        longest = max(waiting, key=lambda document: _word_count(document.text))
        first = {document.text: document for document in (shortest, longest)}
        with ThreadPool(self._parallel) as pool:  # whose threads, unlike an executor's, do not hold up Ctrl-C
            trials = pool.map(self._ask, first.values())
            self._require_working(trials)
            list(map(self._keep, trials))
            others = [document for document in waiting if document.text not in first]
            exchanges = pool.imap_unordered(lambda document: self._keep(self._ask(document)), others)
            for done, exchange in enumerate(chain(trials, exchanges), 1):
                self._count(exchange)
                on_progress(done, len(waiting), self.usage)

    def _ask(self, document: Document) -> _Exchange:
        """A bad answer is asked for once more, with what is wrong with it."""
        messages = [_turn("system", self._guideline.instructions), _turn("user", message_for(document))]
        replies: list[Reply] = []
        try:
            replies.append(self._reply_to(messages, document))
            try:
                read_answer(replies[0].content, document, self._guideline)
            except BadAnswer as fault:
                again = f"{message_for(document)}\nYour first answer to this had {fault}. Answer again."
                replies.append(self._reply_to([messages[0], _turn("user", again)], document))
        except RefusedRequest as refusal:
            return _Exchange(document, replies, str(refusal))
        return _Exchange(document, replies)

    def _reply_to(self, messages: list[dict[str, str]], document: Document) -> Reply:
        reply = self._model.ask(messages, self._guideline.schema)
        words = self._words_of_instructions + _word_count(document.text)
        if 0 < reply.prompt_tokens < _FEWEST_TOKENS_PER_WORD * words:
            raise _cut_prompt(document, f"it has read {reply.prompt_tokens:,} tokens of {words:,} words")
        return reply

    def _require_working(self, trials: Sequence[_Exchange]) -> None:
        """A server that cuts prompts counts a whole context of tokens, or too few more for a long text."""
        if all(trial.refusal for trial in trials) and not any(map(self._is_ours, self._kept.answers)):
            raise InputError(
                f"the server refuses the request, with {trials[0].refusal}. "
                "It must take a JSON schema as `response_format`. If the prompt is too long, lower --max-examples."
            )
        shortest, longest = trials[0], trials[-1]
        if shortest.replies and longest.replies and (tokens := longest.replies[0].prompt_tokens):
            if (tokens + 1) % _CONTEXT_STEP <= 1:
                raise _cut_prompt(longest.document, f"it has read {tokens:,} tokens, which is a usual context length")
            more_words = _word_count(longest.document.text) - _word_count(shortest.document.text)
            if more_words >= _TELLING_DIFFERENCE and tokens - shortest.replies[0].prompt_tokens < 0.7 * more_words:
                raise _cut_prompt(longest.document, f"it has read {tokens:,} tokens, too few beside the shortest text")

    def _keep(self, exchange: _Exchange) -> _Exchange:
        if exchange.refusal:
            self.refusals[exchange.document.text] = exchange.refusal
        else:
            self._kept.add(self._question(exchange.document), exchange.replies[-1].content)
        return exchange

    def _count(self, exchange: _Exchange) -> None:
        self.usage.requests += len(exchange.replies) + bool(exchange.refusal)
        self.usage.prompt_tokens += sum(reply.prompt_tokens for reply in exchange.replies)
        self.usage.completion_tokens += sum(reply.completion_tokens for reply in exchange.replies)

    def _question(self, document: Document) -> str:
        """Another model, other categories or other examples make another question."""
        return f"{self._prompt_hash[:16]}-{hashlib.sha256(document.text.encode()).hexdigest()[:24]}"

    def _is_ours(self, question: str) -> bool:
        return question.startswith(self._prompt_hash[:16])


def _turn(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _word_count(text: str) -> int:
    return len(_WORD.findall(text))


def _cut_prompt(document: Document, sign: str) -> InputError:
    return InputError(
        f"{document.location}: the server has cut the prompt for this text: {sign}. Raise its context length, which "
        "for Ollama is OLLAMA_CONTEXT_LENGTH. Or lower --max-examples, or split the text if it is very long."
    )
