"""Fetching a mapping's files."""

import shutil
import string
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

from higpt_kit.errors import InputError

_TIMEOUT = 60  # seconds


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def download(url: str, folder: Path) -> Path:
    """The file, in a new `folder`. Spaces and letters beyond ASCII may be written plainly or escaped."""
    folder.mkdir()
    try:
        parts = urlsplit(url)
        path, query = (quote(part, safe=string.punctuation) for part in (parts.path, parts.query))
        local = folder / (Path(parts.path).name or "table")
        with urlopen(parts._replace(path=path, query=query).geturl(), timeout=_TIMEOUT) as response:
            with local.open("wb") as file:
                shutil.copyfileobj(response, file)
            if response.length:
                raise IncompleteRead(b"", response.length)
    except (OSError, HTTPException, ValueError) as error:
        cause = "the download was cut short" if isinstance(error, IncompleteRead) else error
        raise InputError(f"{url} can't be fetched ({cause}). Try again, or download it and give --data DIR.") from None
    return local
