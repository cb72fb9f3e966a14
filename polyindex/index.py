"""The index: the one object that users build, search and browse."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from corpus_tools.errors import ReadError
from corpus_tools.notes import Notes
from polyindex import contents
from polyindex.concordance.rule import Rule
from polyindex.contents import Piece
from polyindex.errors import InputError, StoreError, require_type, warn
from polyindex.extras import require
from polyindex.hits import Hit, Hits
from polyindex.patterns.records import StoredPattern, read_pattern
from polyindex.profile import VOICE, Profile, load_profile
from polyindex.progress import show_progress
from polyindex.results import Results
from polyindex.search import browsing, pipeline
from polyindex.search.given import sort_given
from polyindex.search.options import Options
from polyindex.search.pipeline import filter_records
from polyindex.store.combining import shortfall
from polyindex.store.commits import OutdatedIndexError
from polyindex.store.handle import Handle
from polyindex.store.origins import Origin
from polyindex.store.shard import Shard
from polyindex.store.snapshot import RecordSet, Shards, Snapshot, open_snapshot
from polyindex.workers import Progress, Workers, no_progress

if TYPE_CHECKING:
    from corpus_tools.melody import Melody
    from polyindex.catalogue.catalogue import Catalogue
    from polyindex.cluster.shards import RemoteShards
    from polyindex.concordance.listing import Concordance
    from polyindex.concordance.rows import Occurrence
    from polyindex.engraving.engravings import Engraving
    from polyindex.indexing.summary import Summary
    from polyindex.store.writer import Writer
    from polyindex.versions.results import Cluster, Overlap, Placement, Version
    from polyindex.versions.tasks import Scope

AnyPath = str | os.PathLike[str]
AnyPaths = AnyPath | Iterable[AnyPath]


class Index:
    """A searchable collection. Make one with `create` or `open`.

    It shows the commit that was newest when it was opened, until it writes or `refresh` is called.
    Threads may share it, and it can be sent to other processes that see its folder.

    Examples
    --------
    >>> with Index.create("ix") as index:  # doctest: +SKIP
    ...     index.add("midi/")
    ...     best = index.search("E5 D#5 E5 D#5 E5 B4 D5 C5 A4")[0]
    """

    def __init__(
        self, path: AnyPaths, *, jobs: int | None = None, upgrade: bool = True, scheduler: str | None = None
    ) -> None:
        folders, self.scheduler = _distinct_folders(path), scheduler
        self.paths = folders if scheduler else [folder.absolute() for folder in folders]
        self.path = self.paths[0]
        self._handle: Handle | RemoteShards | None = (
            _connect(scheduler, folders)
            if scheduler
            else Handle.of(*(_open(f, jobs, upgrade) for f in folders))
        )

    @classmethod
    def open(
        cls, path: AnyPaths, *, jobs: int | None = None, upgrade: bool = True, scheduler: str | None = None
    ) -> "Index":
        """Open an index. Raises StoreError if there is none, or it is damaged or of a later format.

        A list of indexes opens as one, for reading. Where they share an id, later ones have their folder's
        name and a colon before it. With the address of a Dask `scheduler`, the folders are on its workers'
        disks, and each search goes to the workers that hold the shards.

        One of an earlier format is first upgraded, by `jobs` processes and with progress on stderr. Without
        `upgrade`, or if its folder is read-only, a temporary copy is upgraded instead.
        """
        return cls(path, jobs=jobs, upgrade=upgrade, scheduler=scheduler)

    @classmethod
    def create(cls, path: AnyPath, profile: AnyPath = "default", *, shard: str = "1/1") -> "Index":
        """Make an empty index in a new or empty folder. `profile` is a name or a TOML file.

        With a `shard` such as ``"2/8"``, `add` takes only that share of the files.
        """
        from polyindex.store.writer import create_index

        require_type("the path", path, str | os.PathLike, "a folder's name")
        chosen = load_profile(profile)
        if chosen.patterns not in ("", "default"):  # an index keeps its profile, so a mistake must show now
            from polyindex.patterns.presets import load_preset

            load_preset(chosen.patterns)
        create_index(Path(path), chosen, Shard.parse(shard))
        return cls(path)

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return contents.count_records(self.shards, "piece")

    def __contains__(self, piece_id: str) -> bool:
        return contents.holds(self.shards, piece_id)

    def __repr__(self) -> str:
        return f"Index({list(map(str, self.paths)) if self.paths[1:] else str(self.path)!r})"

    def close(self) -> None:
        """Let go of the index's files."""
        self._handle = None

    def refresh(self) -> None:
        """Move on to the newest commit, if another process has made one."""
        if isinstance(handle := self._opened(), Handle):  # a cluster always shows the newest
            self._handle = handle.newest()

    def _opened(self) -> "Handle | RemoteShards":
        if self._handle is None:
            raise StoreError("the index is closed")
        return self._handle

    @property
    def snapshot(self) -> Snapshot:
        """The commit that the index shows, for work that needs all of it in this process."""
        if not isinstance(handle := self._opened(), Handle):
            raise InputError(
                "this needs the index's folders on this machine, and cannot use shards that only workers "
                "hold: open it without a scheduler"
            )
        return handle.open()

    @property
    def whole_snapshot(self) -> Snapshot:
        """The `snapshot`. If shards of the collection are missing or out of step, a warning says so."""
        snapshot = self.snapshot
        if warning := shortfall([part.commit for part in snapshot.parts]):
            warn(warning)
        return snapshot

    @property
    def shards(self) -> Shards:
        """What holds the pieces: the `snapshot`, or a cluster."""
        return handle.open() if isinstance(handle := self._opened(), Handle) else handle

    @property
    def collection(self) -> Shards:
        """The `shards`, for a search. It is whole, or there is a warning or an error."""
        return self.shards if self.scheduler else self.whole_snapshot

    @property
    def profile(self) -> Profile:
        """The settings that the index was made with."""
        return self.shards.profile

    def add(
        self,
        *sources: Any,
        patterns: bool = True,
        metadata: Any = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
        dry_run: bool = False,
    ) -> "Summary":
        """Bring the index up to date with folders, files and archives, and add pieces that are in memory.

        Parameters
        ----------
        *sources
            Paths, lists of paths, and pieces by their names, as in ``{"take 1": music}``. A named piece
            stays until it is removed, or replaced by another of its name.
        patterns
            Whether to run discovery on the pieces that still lack it.
        metadata
            Ids and searchable fields: a CSV file, a DataFrame or ``{id: {field: value}}``. Without
            `sources`, its rows may name any piece.
        jobs, scheduler
            The number of local processes (by default one a core), or the address of a Dask scheduler.
        progress
            Called with a stage's name, the work done and the work in all.
        dry_run
            Whether only to say what would change. It finds no patterns.
        """
        from corpus_tools.metadata import to_metadata
        from polyindex.indexing.update import Update

        try:
            fields, given = to_metadata(metadata), sort_given(*sources)
            with self._writer(dry_run) as writer, Workers(jobs, scheduler) as workers:
                update = Update(writer, workers, progress, dry_run=dry_run)
                update.add_pieces(given.paths, given.named, fields, self.path)
                if patterns and self.profile.patterns and not dry_run:
                    update.add_patterns()
        except ReadError as error:
            raise InputError(str(error)) from None
        return update.summary

    def remove(self, *ids: str, dry_run: bool = False, progress: Progress = no_progress) -> int:
        """Remove pieces, and return how many. If an id is unknown, nothing is removed.

        Their patterns, fields and names are erased from the index's files. An id may also be that of a book
        or an archive, or the path of an indexed folder. With `dry_run`, the pieces are only counted.
        """
        from polyindex.indexing.removal import remove_pieces

        if dry_run:
            return len(self.named_by(*ids))
        with self._writer() as writer:
            return len(remove_pieces(writer, ids, progress))

    def named_by(self, *ids: str) -> list[str]:
        """The id of everything that `remove` would remove."""
        from polyindex.indexing.removal import strike_out

        return strike_out(open_snapshot(self._own_folder()).ledger, ids)

    def _own_folder(self) -> Path:
        if len(self.paths) > 1:
            raise InputError("several indexes that are open as one cannot be changed: open one alone")
        return self.snapshot.folder

    @contextmanager
    def _writer(self, dry_run: bool = False) -> Iterator["Writer"]:
        from polyindex.store.writer import Writer, open_writer

        folder = self._own_folder()
        if dry_run:  # it is never asked to write, so it needs no lock and no work folder
            yield Writer(folder, folder)
            return
        if folder != self.path:
            raise StoreError(f"the index in {self.path} was opened read-only, so it cannot be changed")
        with open_writer(folder) as writer:
            yield writer
            self.refresh()
            if writer.sweep():  # on Windows, our own mappings of the last commit may hold its files
                gc.collect()
                if kept := writer.sweep():
                    warn(
                        f"{len(kept):,} outdated file(s) in {folder} cannot be deleted while another program "
                        "has the index open, and removed pieces can be read in them. "
                        "The next 'polyindex index' or 'remove' deletes them"
                    )

    def search(self, query: Any, **options: Any) -> Hits:
        """Find the pieces in which a melody, a passage or a structured query occurs, best first.

        Parameters
        ----------
        query
            Melody text, a file, music in memory (a list of notes or pitches, a table of notes, MIDI bytes or
            a music library's object), singing (a recording, ``(samples, rate)`` or a pitch track),
            a pattern's id, or a structured query (it starts with ``#``).
        **options
            ``method``, ``match``, ``notation``, ``top``, ``where``, ``words``, ``track``, ``top_line`` and
            ``explain``, as on the command line. `polyindex.search.options.Options` has their defaults and
            choices.

        Raises
        ------
        QueryError
            If the query or an option cannot be used.
        """
        return self._traced(pipeline.search(self.collection, query, Options(**options)))

    def search_patterns(self, query: Any, **options: Any) -> Hits:
        """As `search`, but each hit is a pattern."""
        return self._traced(pipeline.search(self.collection, query, Options(**options), of_patterns=True))

    def _origin(self, melody: "Melody | None" = None) -> Origin:
        return Origin.of(self._handle if isinstance(self._handle, Handle) else None, melody)

    def _traced(self, hits: Hits) -> Hits:
        origin = self._origin(hits.melody)
        for hit in hits:
            origin.mark(hit)
        return hits

    def find(
        self,
        query: Any,
        *,
        where: str | None = None,
        track: int | str | None = None,
        notation: str = Options.notation,
        **rule: Any,
    ) -> "Concordance":
        """Every exact occurrence of a figure, in any key, with no ranking and no cap.

        Parameters
        ----------
        query
            As for `search`, but not a structured query. In melody text, ``?`` is a note of any pitch.
        **rule
            ``same_key``, ``diatonic``, ``across_parts``, ``inversion``, ``retrograde``,
            ``retrograde_inversion``, ``any_rhythm`` and ``slowest``. docs/concordance.md explains them.
        """
        from polyindex.search.finding import find

        return find(
            self.collection, query, Options(where=where, track=track, notation=notation), Rule(**rule)
        )

    def similar(
        self, id_or_source: Any, *, top: int = Options.top, where: str | None = None
    ) -> Results["Version"]:
        """The other versions of a whole piece, and the pieces that share a passage with it, best first.

        Parameters
        ----------
        id_or_source
            A piece's id, a file, or music in memory as for `search`. The piece itself is
            left out, also when it is given as the file that was indexed.
        """
        from polyindex.search.likeness import similar

        return Results(similar(self.collection, id_or_source, Options(top=top, where=where)))

    def duplicates(
        self,
        *,
        against: Any = None,
        where: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> "Results[Cluster] | Results[Overlap]":
        """The clusters of files that are the same piece, largest first.

        With `against`, which is anything that `add` takes, the result is instead what each piece there shares
        with the index. Nothing is added. `jobs`, `scheduler` and `progress` are as for `add`.
        """
        from polyindex.versions.duplicates import find_clusters, find_overlaps

        scope = self._scope(where)
        with Workers(jobs, scheduler) as workers:
            if against is None:
                return Results(find_clusters(scope, workers, progress))
            return Results(find_overlaps(scope, *sort_given(against), workers, progress))

    def split(
        self,
        test: float = 0.1,
        validation: float = 0.0,
        *,
        seed: int = 0,
        where: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> "Results[Placement]":
        """Each piece's group and side, in order of id. Pieces that give each other away share a group.

        `test` and `validation` are shares of the pieces, and the rest are for training. The groups do not
        depend on `seed`. `jobs`, `scheduler` and `progress` are as for `add`.
        """
        from polyindex.versions.splitting import Plan, split_pieces

        plan, scope = Plan(test, validation, seed), self._scope(where)
        with Workers(jobs, scheduler) as workers:
            return Results(split_pieces(scope, plan, workers, progress))

    def catalogue(
        self,
        *,
        where: str | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> "Catalogue":
        """Each piece's themes as incipits, with where they occur, and the other works that have them.

        Only the pieces that pass `where` are listed and compared. The other arguments are as for `add`.
        """
        from polyindex.catalogue.making import make_catalogue

        scope = self._scope(where)
        with Workers(jobs, scheduler) as workers:
            return make_catalogue(self.snapshot, scope, where, workers, progress)

    def _scope(self, where: str | None) -> "Scope":
        from polyindex.versions.tasks import Scope

        snapshot = self.whole_snapshot
        snapshot.commit.profile.require_words(VOICE)
        return Scope(snapshot, filter_records(snapshot, snapshot.pieces, where))

    def piece(self, piece_id: str) -> Piece:
        """A piece's entry."""
        return contents.look_up(self.shards, "piece", [piece_id], contents.read_piece)[0]

    def notes(self, piece_id: str) -> Notes:
        """A piece's stored notes."""
        return contents.look_up(self.shards, "piece", [piece_id], RecordSet.notes)[0]

    def pieces(self, *, where: str | None = None) -> contents.Listing[Piece]:
        """The pieces in order of id, as a sequence that reads only the entries that are used."""
        return browsing.list_pieces(self.collection, where)

    def pattern(self, pattern_id: str) -> StoredPattern:
        """A stored pattern."""
        return self._origin().mark(contents.look_up(self.shards, "pattern", [pattern_id], read_pattern)[0])

    def patterns(
        self, piece_id: str | None = None, *, where: str | None = None
    ) -> contents.Listing[StoredPattern]:
        """The patterns of one piece or of all, by piece and then best first, as a sequence like `pieces`."""
        return browsing.list_patterns(self.shards if piece_id else self.collection, piece_id, where)

    def excerpt(self, hit: "Hit | Occurrence", *, context: float = 2.0) -> bytes:
        """A MIDI file of a hit with `context` seconds on each side, and the match on its own track."""
        from corpus_tools.export import notes_to_midi
        from polyindex.concordance.rows import Occurrence

        require_type("a hit", hit, Hit | Occurrence, "one result of search or find")
        start, end = max(hit.start - context, min(hit.start, 0)), hit.end + context
        return notes_to_midi(
            self.notes(hit.piece), highlight=np.array(hit.indices, int), start=start, end=end
        )

    def pattern_to_midi(self, pattern: StoredPattern) -> bytes:
        """A MIDI file of a pattern's exemplar alone."""
        from corpus_tools.export import notes_to_midi

        require_type("the pattern", pattern, StoredPattern, "one result of patterns or pattern")
        notes = self.notes(pattern.piece).take(np.array(pattern.indices))
        return notes_to_midi(notes, start=float(notes.onset[0]))

    def engrave(
        self,
        item: "str | Hit | Occurrence | StoredPattern",
        *,
        start: float | None = None,
        end: float | None = None,
        alone: bool = False,
    ) -> "Engraving":
        """Staff notation of a result's bars with its notes coloured, or of the piece with this id.

        `start` and `end`, in seconds, choose another stretch. With `alone`, other notes are left out.
        """
        from polyindex.search.engraving import engrave_stored

        return engrave_stored(self.shards, item, start, end, alone)

    def export(
        self, hits: "Iterable[Hit | Occurrence]", folder: AnyPath, *, format: str = "midi"
    ) -> list[Path]:
        """Write each hit into `folder` as "midi", "svg" or "musicxml". No file there is replaced."""
        from polyindex.exporting import check_format, write_new

        require_type("the hits", hits, Iterable, "a list of results of search or find")
        require_type("the folder", folder, str | os.PathLike, "a path")
        format, paths = check_format(format), []
        for rank, hit in enumerate(hits, 1):
            data = self.excerpt(hit) if format == "midi" else self.engrave(hit).to_bytes(format)
            paths.append(write_new(Path(folder), f"{rank:02d} {hit.id}", data, format))
        return paths

    def info(self) -> dict[str, Any]:
        """The index's totals, and what was skipped or repaired."""
        return contents.add_up(contents.of_each_index(self.shards, contents.describe))

    def check(self) -> list[str]:
        """Verify every checksum. Returns a message for each damaged segment."""
        return [fault for own in contents.of_each_index(self.shards, contents.verify) for fault in own]


def _distinct_folders(given: AnyPaths) -> list[Path]:
    paths = (
        [given] if isinstance(given, str | os.PathLike) or not isinstance(given, Iterable) else list(given)
    )
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("give an index's folder, or a list of them")
    real = list(map(os.path.realpath, paths))
    if twice := [path for place, path in enumerate(paths) if real[place] in real[:place]]:
        raise InputError(f"the index {twice[0]} is given twice")
    return list(map(Path, paths))


def _connect(scheduler: str, folders: list[Path]) -> "RemoteShards":
    require("cluster", "distributed")
    from polyindex.cluster.shards import RemoteShards

    return RemoteShards.connect(scheduler, tuple(folders))


def _open(folder: Path, jobs: int | None, upgrade: bool) -> Snapshot:
    try:
        return open_snapshot(folder)
    except OutdatedIndexError:
        return open_snapshot(_upgraded(folder.absolute(), jobs, in_place=upgrade))


def _upgraded(folder: Path, jobs: int | None, *, in_place: bool) -> Path:
    """The folder in which an index of an earlier format can be opened."""
    from polyindex.indexing import migration

    with show_progress() as progress:
        if in_place and migration.can_upgrade(folder):
            migration.upgrade(folder, jobs, progress)
            return folder
        cause = "is read-only" if in_place else "is to stay as it is"
        warn(
            f"the index in {folder} has an earlier format and {cause}, so a temporary copy is upgraded. "
            "To do that only once, open the index where it can be written"
        )
        return migration.upgraded_copy(folder, jobs, progress)
