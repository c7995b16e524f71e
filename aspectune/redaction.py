"""Keeping passwords and tokens out of messages and files."""

import os
import re
from urllib.parse import quote, unquote

_HIDDEN = "***"
_URI = re.compile(r"[A-Za-z][\w+.-]{0,30}://\S+")
_QUERY = re.compile(r"[/@][^/?@]*(?P<mark>\?)[\w.-]+=")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&;])(?P<name>[\w.-]*(?:password|passwd|pwd|secret|token|credential|signature|(?:access|api|account)[_-]?key)"
    r"[\w.-]*|sig|key|odbc_connect)=(?P<value>[^&\s]*)&?",
    re.IGNORECASE,
)
_SECRET_VARIABLES = ("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
_SHORTEST_SECRET = 4  # hiding a shorter one wherever it occurs would garble the message, and give it away


def split_secrets(uri: str) -> tuple[str, list[str]]:
    """The URI without its passwords and tokens, and those.

    A user's name may hold an `@`, and a password anything, so the host starts after the last `@` before the query.
    """
    scheme, slashes, rest = uri.partition("://")
    query = _QUERY.search(rest)
    end_of_login = rest.rfind("@", 0, query.start("mark") if query else len(rest))
    user, _, password = rest[:end_of_login].partition(":")
    secrets = []
    if end_of_login >= 0 and "/" not in user:
        location = rest[end_of_login + 1 :]
        if scheme.lower() in ("http", "https"):  # where a name without a password is a token
            uri, secrets = f"{scheme}{slashes}{location}", [password or user]
        elif password:
            uri, secrets = f"{scheme}{slashes}{user}@{location}", [password]
    in_query = [parameter["value"] for parameter in _SECRET_PARAMETER.finditer(uri)]
    if in_query:
        uri = _SECRET_PARAMETER.sub("", uri).rstrip("?&;")
    return uri, [*secrets, *in_query]


def without_secrets(uri: str) -> str:
    return split_secrets(uri)[0]


def has_secrets(uri: str) -> bool:
    return bool(split_secrets(uri)[1])


def redact(message: str) -> str:
    """A message in which no URI shows a password or a token."""

    def redact_uri(found: re.Match[str]) -> str:
        uri = found[0]
        for secret in filter(None, split_secrets(uri)[1]):
            uri = re.sub(rf"(?<=[:=/]){re.escape(secret)}(?=$|[@&])", _HIDDEN, uri)
        return uri

    return _URI.sub(redact_uri, message)


def redact_foreign(message: str) -> str:
    """The same for another library's message, which may quote MLflow's credentials outside a URI too."""
    secrets = split_secrets(os.environ.get("MLFLOW_TRACKING_URI", "").strip())[1]
    secrets += [os.environ.get(name, "") for name in _SECRET_VARIABLES]
    for secret in secrets:
        for spelling in (secret, unquote(secret), quote(secret, safe="")):
            if len(spelling) >= _SHORTEST_SECRET:
                message = message.replace(spelling, _HIDDEN)
    return redact(message)
