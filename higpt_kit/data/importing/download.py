"""Fetching a mapping's files."""

import shutil
import string
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

from higpt_kit.errors import InputError
from higpt_kit.files import scratch_folder

_TIMEOUT = 60  # seconds


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


@contextmanager
def fetched(base: str, path: str) -> Iterator[Path]:
    """The file that `path` names within the folder or URL `base`. A download lasts as long as the block."""
    if not is_url(path) and not is_url(base):
        yield Path(base) / Path(path).expanduser()
        return
    with scratch_folder() as folder:
        yield _download(path if is_url(path) else f"{base.rstrip('/')}/{path}", folder)


def _download(url: str, folder: Path) -> Path:
    """Spaces and letters beyond ASCII may be written plainly or escaped."""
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
