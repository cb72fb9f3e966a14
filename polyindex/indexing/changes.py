"""Comparing a scan with the ledger: which entries are new, changed, moved or gone."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from posixpath import basename

from corpus_tools.files import is_archive, is_collected
from corpus_tools.reading import reader_version
from polyindex.errors import warn
from polyindex.indexing.absence import has_left, hiding_places, note_mounts
from polyindex.indexing.edits import find_edits
from polyindex.indexing.following import MOVED_SHARE, Follower
from polyindex.indexing.matching import Candidates, Matching, Pair
from polyindex.indexing.naming import Namer
from polyindex.indexing.paths import folders_above, within
from polyindex.indexing.roots import Roots
from polyindex.indexing.scanning import Scan, list_paths, stamp_of
from polyindex.indexing.stored import Shelf
from polyindex.store.ledger import UNREAD, Entry, Ledger, Stamp
from polyindex.workers import Progress

_QUIET_BYTES = 1 << 25  # fewer are compared too quickly to show progress


def scan_paths(paths: Sequence[Path], ledger: Ledger, roots: Roots, index: Path) -> Scan:
    """List the paths, and bring the ledger's roots up to date with them."""
    givens, scan = list_paths(paths), Scan()
    follower = Follower(ledger, roots, scan, index)
    follower.follow_ways(givens)
    folders = [roots.way_to(given) for given in givens]
    for given, folder in zip(givens, folders, strict=True):
        scan.add(given, folder)
    scan.merge_ways(dict.fromkeys(entry.path for entry in ledger.entries.values()))
    follower.follow_files(givens)
    for given, folder in zip(givens, folders, strict=True):
        roots.admit(given, folder)
    roots.note_ways(index, scan.sources)
    return scan


class Changes:
    """The difference between a scan and the ledger. `apply` makes it good there.

    Attributes
    ----------
    pairs, new, gone
        The entries that change, that are added and that are dropped.
    donors
        By id, the entry with the same content from which a new one has its fields, and may have patterns.
    unreadable
        The cause, by path, for each place that cannot be seen now. The entries there stay as they are.
    """

    def __init__(self, ledger: Ledger, roots: Roots, scan: Scan, shelf: Shelf, progress: Progress) -> None:
        self._ledger, self._roots, self._scan, self._files = ledger, roots, scan, ledger.by_path()
        self.unreadable = dict(scan.unreadable)
        found = self._look(progress)
        self._is_covered = within(*scan.covered)
        candidates = self._candidates(found)
        matching = self._matching = Matching(found, candidates)
        edits = find_edits(matching.unpaired(candidates.vacated + candidates.away), matching.new, shelf)
        turned_up = {entry.content for entry in matching.new + [old for old, _ in edits]} - {""}
        matching.claim(candidates.vacated + self._followed(candidates.away, turned_up), edits)
        self.pairs, self.new = matching.pairs, matching.new
        self.gone = [
            entry
            for entry in matching.unpaired(candidates.present + candidates.vacated)
            if self._is_gone(entry)
        ]
        away = matching.unpaired(candidates.away)
        returning = self._returning()
        donations = returning + self._doubling(away, returning)
        for donor, entry in donations:
            entry.fields, entry.tune_fields = donor.fields, donor.tune_fields
        stored = {id(new): old for old, new in self.pairs}
        self._warn_of_leftovers()
        self._report(away)
        self._name({borrower.path for borrower, _ in returning})
        self.donors = {entry.id: stored.get(id(donor), donor) for donor, entry in donations}

    def apply(self) -> None:
        """Change the ledger."""
        ledger = self._ledger
        for entry in [*self.gone, *(pair.old for pair in self.pairs)]:
            if ledger.entries.get(entry.id) is entry:  # else it was lost
                del ledger.entries[entry.id]
        ledger.entries |= {entry.id: entry for entry in [*(pair.new for pair in self.pairs), *self.new]}
        described = [entry for entry in self.gone if entry.fields or entry.tune_fields]
        ledger.lost = [replace(entry, tunes={}, reader=UNREAD) for entry in described] + self._still_lost

    @property
    def _still_lost(self) -> list[Entry]:
        return self._matching.unpaired(self._ledger.lost)

    def _look(self, progress: Progress) -> list[Entry]:
        """An entry without an id for all that is in the files with new stamps."""
        stamps = ((path, stamp_of(source)) for path, source in self._scan.sources.items())
        files = self._files
        stale = {p: s for p, s in stamps if p not in files or not files[p][0].stamp.is_unchanged(s)}
        if not files and not self._ledger.lost:  # with nothing to recognise, files are read only once
            return [Entry("", path, stamp=stamp) for path, stamp in stale.items()]
        found, done, total = [], 0, sum(stamp.size for stamp in stale.values())
        for path, stamp in stale.items():
            found += self._entries_in(path, stamp)
            done += stamp.size
            if total > _QUIET_BYTES:
                progress("Comparing", done, total)
        return found

    def _entries_in(self, path: str, stamp: Stamp) -> list[Entry]:
        hashes, is_whole = self._scan.contents(path)
        entries = [Entry("", path, member, stamp, content) for member, content in ({"": ""} | hashes).items()]
        if is_whole and is_archive(path):
            entries[0].reader = reader_version(path)  # its members say themselves whether they need reading
        return entries

    def _candidates(self, found: list[Entry]) -> Candidates:
        paths, places = {entry.path for entry in found}, {(entry.path, entry.member) for entry in found}
        contents, identities = {e.content for e in found} - {""}, {e.stamp.identity for e in found} - {None}
        names = {basename(path) for path in paths - self._files.keys()}
        present, absent, unread = list[Entry](), list[Entry](), list[Entry]()
        for path, entries in self._files.items():
            if path in paths:
                present += [entry for entry in entries if (path, entry.member) in places]
                missing = [entry for entry in entries if (path, entry.member) not in places]
                (absent if self._scan.contents(path).is_whole else unread).extend(missing)
            elif path in self._scan.sources:
                continue
            elif self._is_covered(path):
                # A point set is indexed when named, though no listing shows it.
                if is_collected(path) or not (entries[0].is_file and os.path.isfile(path)):
                    absent += entries
            elif basename(path) in names or not contents.isdisjoint(entry.content for entry in entries):
                absent += entries if has_left(path, entries[0].stamp, identities) else ()
        unseen = (entry for entry in absent if entry.path not in paths)
        self.unreadable |= hiding_places(unseen, self._ledger, self._roots, self._scan)
        note_mounts(self._ledger, self._scan, self.unreadable)
        is_hidden = within(*self.unreadable)
        away = [entry for entry in absent if is_hidden(entry.path) and entry.path not in paths]
        vacated = [entry for entry in absent if not is_hidden(entry.path) or entry.path in paths]
        return Candidates(present, vacated, away + unread, self._ledger.lost)

    def _followed(self, away: list[Entry], contents: set[str]) -> list[Entry]:
        """The entries of each emptied folder of which most have turned up, under whatever names."""
        followed = []
        for folder in self.unreadable.keys() - self._scan.unreadable.keys() if contents else ():
            is_inside, entries = within(folder), self._ledger.entries.values()
            found = [
                entry.content in contents or not is_inside(entry.path)
                for entry in entries
                if entry.content and (is_inside(entry.path) or (entry.former and is_inside(entry.former)))
            ]
            if sum(found) >= MOVED_SHARE * len(found):
                followed.append(folder)
        is_followed = within(*followed)
        return [entry for entry in away if is_followed(entry.path)]

    def _is_gone(self, entry: Entry) -> bool:
        """Outside the scan, only an archive whose members have all moved is dropped."""
        if entry.path in self._scan.sources or self._is_covered(entry.path):
            return True
        members = self._files[entry.path][1:]
        return bool(members) and not entry.member and not self._matching.unpaired(members)

    def _returning(self) -> list[Pair]:
        """The new files that lie where a file was guessed to have moved from, each after that file.

        Equal content shows that a folder is back. Its other files may have changed meanwhile.
        """
        if not self.new:
            return []
        entries = [
            *self._matching.unpaired(self._ledger.entries.values()),
            *(pair.new for pair in self.pairs),
        ]
        lent = {entry.former + entry.member: entry for entry in entries if entry.former}
        pairs = [Pair(lent[entry.place], entry) for entry in self.new if entry.place in lent]
        back = {
            self._roots.of(new.path).path for old, new in pairs if new.content and old.content == new.content
        }
        return [pair for pair in pairs if self._roots.of(pair.new.path).path in back]

    def _doubling(self, away: list[Entry], returning: list[Pair]) -> list[Pair]:
        """The other new files that are equal to an absent one, each after that one."""
        absent, known = {e.content: e for e in away if e.content}, {pair.new.place for pair in returning}
        pairs = [Pair(absent[e.content], e) for e in self.new if e.content in absent and e.place not in known]
        if pairs:
            warn(
                f"{len(pairs):,} new file(s) are equal to indexed ones that cannot be found now, such as "
                f"{pairs[0].old.id}. The index keeps both, with the same fields"
            )
        return pairs

    def _warn_of_leftovers(self) -> None:
        """Name each absent folder whose other files have come here, for as long as it has pieces."""
        kept = self._matching.unpaired(self._ledger.entries.values())
        given = [*(pair.new for pair in self.pairs), *(e for e in kept if e.path in self._scan.sources)]
        origins = [old.path for old, new in self.pairs if old.path != new.path]
        left = folders_above(origins + [entry.former for entry in given if entry.former])
        for folder in sorted(filter(self._roots.__contains__, left)):
            rest = [] if self._is_covered(folder) else self._roots.group(kept)[folder]
            if rest and not any(os.path.exists(entry.path) for entry in rest):
                warn(
                    f"files have come from {folder}. {len(rest):,} more, such as {min(e.id for e in rest)}, "
                    "cannot be found and stay in the index. "
                    f"If they are gone for good, run: polyindex remove {shlex.quote(folder)}"
                )

    def _report(self, away: list[Entry]) -> None:
        """Keep the scanned places that still hide something, and give each an entry that `info` shows."""
        hiding = folders_above(entry.path for entry in away)
        causes = {p: cause for p, cause in self.unreadable.items() if p in hiding and self._is_covered(p)}
        self.unreadable = self._scan.unreadable | causes
        for path, cause in list(self.unreadable.items()):
            if path in self._roots:
                warn(f"{path}: {self.unreadable.pop(path)}. Its pieces stay in the index")
            elif path not in self._files:
                self.new.append(Entry("", path, tunes={"": cause}))

    def _name(self, borrowers: set[str]) -> None:
        """Give ids to new and moved files. One that returns gets its id back from the file that took it."""
        gone = set(map(id, self.gone))
        kept = [e for e in self._matching.unpaired(self._ledger.entries.values()) if id(e) not in gone]
        self.pairs += [Pair(entry, replace(entry)) for entry in kept if entry.path in borrowers]
        kept = [entry for entry in kept if entry.path not in borrowers]
        settled = [new for old, new in self.pairs if self._stays(old, new) and new.path not in borrowers]
        changed = [*(pair.new for pair in self.pairs), *self.new]
        files = {entry.path: entry for entry in changed if not entry.member}
        staying = {entry.path for entry in settled}
        if unnamed := [entry for path, entry in files.items() if path not in staying]:
            kept += settled
            namer = Namer(self._roots, kept, self.gone + self._still_lost, self._ledger.named)
            namer.name([entry for entry in unnamed if entry.path not in borrowers])
            namer.name([entry for entry in unnamed if entry.path in borrowers])
        for entry in changed:
            entry.id = files[entry.path].id + entry.member
            entry.former = "" if entry.path in borrowers else entry.former

    def _stays(self, old: Entry, new: Entry) -> bool:
        """Whether a file is where it was, and has had its id all the while."""
        return old.place == new.place and not new.member and self._ledger.entries.get(old.id) is old
