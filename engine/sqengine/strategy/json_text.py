"""Reading JSON, with errors that give the place and the cure."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from sqfeeds.errors import Invalid, Refusal

MAX_STRATEGY_MB = 5

_MAX_FILE_BYTES = MAX_STRATEGY_MB * 2**20
_SYNTAX_SLIPS = {
    r"//|/\*|#": "JSON has no comments, so remove this one",
    r"['‘’“”„]": 'put text in straight double quotes (")',
    r"True|False|None": "write true, false and null in lower case",
    r"```": "remove the code fence around the document",
    r"\xa0": "replace this no-break space with an ordinary one",
    r"\Z": "it ends before every bracket is closed",
}


def parse_json(body: bytes, what: str) -> Any:
    """Read a request's body, which may be hundreds of megabytes of bars."""
    try:
        return from_json(body.removeprefix(BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Invalid(f"{what} nests more than 200 deep. Flatten it.", "bad_json") from None
        raise Invalid(f"{what} is not valid JSON: {error}.", "bad_json") from None


def read_json_file(path: Path) -> Any:
    """Read a file that a person may have typed. A syntax error or a repeated field is refused with its place."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            ((name, _),) = Counter(name for name, _ in pairs).most_common(1)
            raise Invalid(f"{path} has the field {name[:60]!r} twice in one object. Keep one.", "bad_json")
        return fields

    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise Invalid(f"{path} is over {MAX_STRATEGY_MB} MB, so it is no strategy. Check the path.", "bad_file")
        return json.loads(data, object_pairs_hook=distinct)
    except Refusal:
        raise
    except OSError as error:
        raise Invalid(f"{path} could not be read: {error.strerror}. Check the path.", "bad_file") from None
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text. Save it as UTF-8.", "bad_file") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Invalid(f"{path} is not valid JSON at {place}: {_syntax_advice(error)}.", "bad_json") from None
    except (RecursionError, ValueError):
        raise Invalid(f"{path} nests too deeply or holds too long a number to be a strategy.", "bad_json") from None


def _syntax_advice(error: json.JSONDecodeError) -> str:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 200]
    if not error.doc.strip():
        return "the file is empty"
    if re.search(r"^,\s*[\]}]", before[-1:] + rest) or re.match(r",\s*[\]}]", rest):
        return "remove the comma before the closing bracket"
    for start, advice in _SYNTAX_SLIPS.items():
        if re.match(start, rest):
            return advice
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at').removesuffix(' starting')}"
