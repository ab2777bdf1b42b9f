"""Gathering fragments into runs, on disk, so that memory does not grow with the input."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from networkx.utils import UnionFind

from gizmo_evidence.readers.base import Fragment
from gizmo_evidence.readers.reading import Pending

_SCHEMA = """
    CREATE TABLE parts (number INTEGER PRIMARY KEY, name BLOB, reader TEXT, source INTEGER,
                        seeking INTEGER, start REAL, finish REAL, fragments BLOB);
    CREATE TABLE names (role TEXT, name BLOB, owner BLOB, PRIMARY KEY (role, name, owner)) WITHOUT ROWID;
    CREATE TABLE merged (name BLOB PRIMARY KEY, leader BLOB) WITHOUT ROWID;
"""
_GROUPS = """
    CREATE TABLE groups (name BLOB PRIMARY KEY, first, seeking, start, finish) WITHOUT ROWID;
    INSERT INTO groups
    SELECT name, min(number), min(seeking), min(start), max(finish) FROM parts GROUP BY name;
"""
_JOINED = """
    SELECT names.owner, shared.owner FROM names
    JOIN (SELECT name, min(owner) AS owner FROM names WHERE role = 'joins' GROUP BY name HAVING count(*) > 1)
        AS shared USING (name)
    WHERE role = 'joins'
"""
_SOUGHT = """
    SELECT seeker.name, host.name, seeker.start BETWEEN host.start AND host.finish
    FROM names AS sought
    JOIN groups AS seeker ON seeker.name = sought.owner AND seeker.seeking
    JOIN names AS offered ON offered.role = 'offers' AND offered.name = sought.name
    JOIN groups AS host ON host.name = offered.owner
    WHERE sought.role = 'seeks' ORDER BY seeker.name
"""
_RUN_ORDER = """
    WITH led AS (SELECT number, coalesce(leader, name) AS leader FROM parts LEFT JOIN merged USING (name))
    SELECT min(number) OVER (PARTITION BY leader) AS run, number FROM led ORDER BY run, number
"""


class Part(NamedTuple):
    """The fragments of one group that one source gave in one go, ready to store."""

    name: bytes
    reader: str
    source: int
    seeking: bool
    start: float | None
    finish: float | None
    fragments: bytes
    names: set[tuple[str, bytes]]


class Gathered(NamedTuple):
    """Everything that belongs to one run."""

    reader: str
    sources: set[int]
    parts: list[bytes]

    def fragments(self) -> list[Fragment]:
        # These are our own pickles, from our own temporary database.
        return [fragment for part in self.parts for fragment in pickle.loads(part)]


def pack(pending: Iterable[Pending]) -> list[Part]:
    groups: dict[tuple[str, str, int], list[Fragment]] = {}
    for reader, fragment in pending:
        groups.setdefault((reader, fragment.group, fragment.origin.source_index), []).append(fragment)
    return [_part(*key, fragments) for key, fragments in groups.items()]


def _part(reader: str, group: str, source: int, fragments: list[Fragment]) -> Part:
    def qualified(name: str) -> bytes:
        return f"{reader}\n{name}".encode("utf-8", "surrogatepass")

    times = [moment for fragment in fragments for moment in fragment.time or ()]
    names = {
        (role, name)
        for fragment in fragments
        for role, listed in (
            ("joins", fragment.joins),
            ("offers", fragment.offers),
            ("seeks", fragment.seeks),
        )
        for name in listed
    }
    return Part(
        qualified(group),
        reader,
        source,
        all(fragment.seeks for fragment in fragments),
        min(times, default=None),
        max(times, default=None),
        pickle.dumps(fragments),
        {(role, qualified(name)) for role, name in names},
    )


class FragmentStore:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # a temporary file, gone when it is closed
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, parts: list[Part]) -> None:
        self._db.executemany("INSERT INTO parts VALUES (NULL,?,?,?,?,?,?,?)", (part[:-1] for part in parts))
        names = ((role, name, part.name) for part in parts for role, name in part.names)
        self._db.executemany("INSERT OR IGNORE INTO names VALUES (?,?,?)", names)

    def gather(self) -> Iterator[Gathered]:
        """Each run's fragments, in the order in which the runs first appeared. Call it once."""
        self._db.executescript(_GROUPS)
        self._merge_groups()
        fetch = "SELECT reader, source, fragments FROM parts WHERE number = ?"
        for _, numbers in groupby(self._db.execute(_RUN_ORDER), itemgetter(0)):
            rows = [self._db.execute(fetch, (number,)).fetchone() for _, number in numbers]
            yield Gathered(rows[0][0], {row[1] for row in rows}, [row[2] for row in rows])

    def _merge_groups(self) -> None:
        runs: UnionFind[bytes] = UnionFind()
        for one, other in self._db.execute(_JOINED):
            runs.union(one, other)
        adoptions = []
        for seeker, rows in groupby(self._db.execute(_SOUGHT), itemgetter(0)):
            hosts = [(runs[host], under_way) for _, host, under_way in rows]
            candidates = {host for host, _ in hosts}
            if len(candidates) > 1:
                # Some models repeat call ids, and a decision must never clear another run's call.
                candidates = {host for host, under_way in hosts if under_way}
            if len(candidates) == 1 and runs.weights[runs[seeker]] == 1:
                adoptions.append((seeker, *candidates))
        for seeker, host in adoptions:
            runs.union(seeker, host)
        self._db.executemany("INSERT INTO merged VALUES (?,?)", [(name, runs[name]) for name in list(runs)])
