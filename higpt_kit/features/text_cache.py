"""Embeddings on disk, keyed by text; one SQLite file a model, so that writes are atomic and processes can share it."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b

import numpy as np

from higpt_kit.arrays import Array
from higpt_kit.errors import InputError
from higpt_kit.mapped import cache_root

_LOOKUP = 20_000  # below SQLite's limit on the parameters of a statement


def _key(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()


class TextCache:
    def __init__(self, model_key: str) -> None:
        self.path = cache_root() / f"text-{_key(model_key).hex()}.sqlite"

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=600)) as database, database:
                database.execute("create table if not exists vectors (key blob primary key, vector blob)")
                yield database
        except (OSError, sqlite3.DatabaseError) as error:
            remedy = "It is only a cache: free some space, delete it, or set HIGPT_CACHE to another folder."
            raise InputError(f"{self.path}: {error}. {remedy}") from None

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        found = {}
        with self._database() as database:
            for start in range(0, len(texts), _LOOKUP):
                wanted = {_key(text): text for text in texts[start : start + _LOOKUP]}
                query = f"select key, vector from vectors where key in ({','.join('?' * len(wanted))})"
                for key, vector in database.execute(query, list(wanted)):
                    found[wanted[key]] = np.frombuffer(vector, dtype="<f2")
        return found

    def put(self, vectors: dict[str, Array]) -> None:
        """Of a launch's processes on one machine, only the first writes."""
        if os.environ.get("LOCAL_RANK", "0") != "0":
            return
        with self._database() as database:
            rows = ((_key(text), vector.astype("<f2").tobytes()) for text, vector in vectors.items())
            database.executemany("insert or ignore into vectors values (?, ?)", rows)
