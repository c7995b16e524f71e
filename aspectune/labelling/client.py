"""Asking an OpenAI-compatible server. The client waits and retries at an outage, a 429 and a Retry-After."""

import os
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai

from aspectune.errors import InputError, SweepError, brief
from aspectune.redaction import has_secrets

KEY_VARIABLE = "ASPECTUNE_LLM_KEY"
_RETRIES = 6
_OUR_HEADERS = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_OF_ONE_REQUEST = (400, 413, 422)
_ADVICE_BY_STATUS = {
    **dict.fromkeys((401, 403), f"Put a valid key into {KEY_VARIABLE}."),
    **dict.fromkeys((404, 405), "Check --llm, and that --endpoint ends as the server's docs say, mostly in /v1."),
    **dict.fromkeys(range(300, 400), "Texts go only to the address that you name, so name the new one."),
}


class Reply(NamedTuple):
    content: str
    prompt_tokens: int  # 0 where the server does not count them
    completion_tokens: int


class RefusedRequest(Exception):
    """The server works, and will not take this text: it may be too long, or a filter objects to it."""


class LanguageModel:
    def __init__(self, endpoint: str, name: str) -> None:
        self.name, self._endpoint = name, endpoint
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        host = _host_of(endpoint)
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has. Set it to the key alone.")
        self._sampling: dict[str, Any] = {"temperature": 0}
        connection = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=host not in _THIS_MACHINE,  # whether a proxy from the environment is used
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.OpenAI(base_url=endpoint, api_key="unsent", max_retries=_RETRIES, http_client=connection)

    def _set_headers(self, request: Any) -> None:
        """The client would add a key, an organisation and more from OpenAI's own variables."""
        for name in set(request.headers) - set(_OUR_HEADERS):
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def ask(self, messages: list[Any], schema: dict[str, Any]) -> Reply:
        form: Any = {"type": "json_schema", "json_schema": {"name": "labels", "strict": True, "schema": schema}}
        sampling = self._sampling
        try:
            response = self._client.chat.completions.create(
                model=self.name, messages=messages, response_format=form, **sampling
            )
        except openai.APIStatusError as error:
            if sampling and error.status_code in _OF_ONE_REQUEST and "temperature" in error.message:
                self._sampling = {}  # a reasoning model takes none
                return self.ask(messages, schema)
            raise self._error_for(error) from None
        except (openai.APIError, ValueError) as error:
            raise SweepError(f"{self._endpoint} does not answer ({self._quoted(error.__cause__ or error)}).") from None
        if not getattr(response, "choices", None):
            raise SweepError(
                f"{self._endpoint} gives no chat completion. Name the server's API, which mostly ends in /v1."
            )
        tokens = (getattr(response.usage, name, None) or 0 for name in ("prompt_tokens", "completion_tokens"))
        return Reply(str(getattr(response.choices[0].message, "content", None) or ""), *tokens)

    def _error_for(self, error: openai.APIStatusError) -> Exception:
        said = f"status {error.status_code}: {self._quoted(error.body or error.message)}"
        if error.status_code in _OF_ONE_REQUEST:
            return RefusedRequest(said)
        if error.status_code in _ADVICE_BY_STATUS:
            return InputError(f"{self._endpoint} answers with {said}. {_ADVICE_BY_STATUS[error.status_code]}")
        return SweepError(f"{self._endpoint} keeps answering with {said}.")

    def _quoted(self, said: object) -> str:
        """A server may repeat the key in its message."""
        message = str(said.get("message", said) if isinstance(said, dict) else said)
        return brief(message.replace(self._key, "***") if self._key else message, limit=300)

    def close(self) -> None:
        self._client.close()


def _host_of(endpoint: str) -> str:
    if has_secrets(endpoint):
        raise InputError(f"--endpoint holds a key or a password. Put it into {KEY_VARIABLE} instead.")
    try:
        address = urlsplit(endpoint)
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address.hostname
    except ValueError:
        pass
    raise InputError(f"--endpoint {brief(endpoint)} is no address. Write one such as http://localhost:11434/v1.")
