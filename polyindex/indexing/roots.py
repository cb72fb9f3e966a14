"""Which indexed folder a file belongs to, and so what its id is.

A *root* is a folder that was given, or the folder of files that were given one by one. The latter is
*shallow*: its subfolders are not its own. A file belongs to the deepest root that holds it, so none is
indexed twice.
"""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from corpus_tools.collection import Listing, Source, name_to_text, walk
from corpus_tools.files import ARCHIVE_SUFFIXES
from polyindex.errors import InputError, PolyindexWarning

_MOVED_SHARE = 0.75  # of a lost root's files that must turn up in a folder for it to be that root
_MOVED_SAMPLE = 16  # files whose content is compared; for the others, name and size will do
_ARCHIVE = re.compile(rf"(?is).*?({'|'.join(map(re.escape, ARCHIVE_SUFFIXES))})(?=/|\Z)")


class Origin(NamedTuple):
    """A file or folder on disk: its root's number, and its name under that root. The root's own is empty."""

    root: int
    name: str

    def lies_in(self, places: "set[Origin] | Mapping[Origin, Any]") -> bool:
        """Whether this is one of `places`, or lies under one."""
        parts = self.name.split("/")
        return any((self.root, "/".join(parts[:depth])) in places for depth in range(len(parts) + 1))


class Scan(NamedTuple):
    """What lies at the paths that the user gave.

    Attributes
    ----------
    covered, unreadable
        The roots and folders that were looked through, and the places in them that could not be seen.
    """

    sources: dict[Origin, Source]
    covered: set[Origin]
    unreadable: dict[Origin, str]


class KnownFile(NamedTuple):
    """A file that the index has read: its id, which starts the ids of an archive's members, and its size."""

    label: str
    size: int


class Roots:
    """The index's list of roots, which this changes in place."""

    def __init__(
        self,
        roots: list[dict[str, Any]],
        files: dict[Origin, KnownFile],
        is_same: Callable[[Origin, Source], bool],
    ) -> None:
        """`is_same` tells whether a file on disk has the content that the index knows from an origin."""
        self._roots, self._is_same = roots, is_same
        self._sizes: dict[int, dict[str, int]] = defaultdict(dict)
        self._labels: dict[Origin, str] = {}
        self._taken: set[str] = set()
        self._archive_roots: dict[str, int] = {}
        for origin, file in files.items():
            self._sizes[origin.root][origin.name] = file.size
            self._claim(origin, file.label)

    def scan(self, paths: Sequence[Path]) -> Scan:
        """List folders, files and archives, making roots for those that lie in none."""
        scan = Scan({}, set(), {})
        for folder, listing, is_whole in list_paths(paths):
            self._scan_folder(scan, folder, listing, is_whole)
        names: dict[int, list[str]] = defaultdict(list)
        for origin in scan.sources:
            names[origin.root].append(origin.name)
        for number in {origin.root for origin in scan.covered}:
            self._watch_mounts(scan, number, _folders_of(names[number]))
        return scan

    def path(self, origin: Origin) -> Path:
        """Where a file lies, or lay."""
        return Path(self._roots[origin.root]["path"], origin.name)

    def label(self, origin: Origin) -> str:
        """A file's id. It never changes, and is never another file's."""
        if origin not in self._labels:
            root = self._roots[origin.root]
            labels = (root["prefix"] + prefix + origin.name for prefix in _prefixes(root["path"]))
            self._claim(origin, next(label for label in labels if self._is_free(label, origin.root)))
        return self._labels[origin]

    def _claim(self, origin: Origin, label: str) -> None:
        self._labels[origin] = label
        self._taken.add(label)
        if archive := _ARCHIVE.match(label):
            self._archive_roots[archive[0]] = origin.root

    def _is_free(self, label: str, root: int) -> bool:
        """An archive's members have the ids that the files of a folder with its name would have."""
        archive = _ARCHIVE.match(label)
        return label not in self._taken and not (
            archive and self._archive_roots.get(archive[0], root) != root
        )

    def _scan_folder(self, scan: Scan, folder: Path, listing: Listing, is_whole: bool) -> None:
        outer = self._root_of(folder, is_whole)
        is_new = outer is None and (outer := self._follow_move(folder, listing, is_whole)) is None
        if outer is None:
            outer = len(self._roots)
            self._roots.append({"path": str(folder), "prefix": "", "shallow": not is_whole})
        lead = _below(folder, Path(self._roots[outer]["path"]))
        inner = {
            _below(path, folder): number
            for number, root in enumerate(self._roots)
            if is_whole and number != outer and (path := Path(root["path"])).is_relative_to(folder)
        }

        def origin_of(name: str) -> Origin:
            parts = name.split("/")
            for depth in range(len(parts), -1, -1) if inner else ():
                number = inner.get("/".join(parts[:depth]))
                if number is not None and (depth >= len(parts) - 1 or not self._roots[number].get("shallow")):
                    return Origin(number, "/".join(parts[depth:]))
            return Origin(outer, f"{lead}/{name}" if lead else name)

        sources = {origin_of(source.id): source for source in listing.sources}
        if is_new:
            names = [origin.name for origin in sources if origin.root == outer]
            free = (p for p in _prefixes(str(folder)) if all(self._is_free(p + n, outer) for n in names))
            self._roots[outer]["prefix"] = next(free)
        for origin in sources:
            self.label(origin)  # claimed now, so that the next folder sees the ids as taken
        scan.sources.update(sources)
        scan.unreadable.update({origin_of(name): cause for name, cause in listing.unreadable.items()})
        if is_whole:
            scan.covered.add(Origin(outer, lead))
        filled = {origin.root for origin in sources}
        for number in inner.values():
            if number in filled:
                scan.covered.add(Origin(number, ""))
            elif self._sizes[number]:
                path = self._roots[number]["path"]
                warn(f"{path} has none of its files now, and may be unmounted: its pieces stay in the index")

    def _watch_mounts(self, scan: Scan, number: int, filled: set[str]) -> None:
        """Note the disks mounted inside a root: once unmounted, one looks like a folder of deleted files."""
        root = self._roots[number]
        noted = set(root.pop("mounts", ())) & _folders_of(self._sizes[number])
        mounted = {name for name in filled | noted if os.path.ismount(self.path(Origin(number, name)))}
        absent = noted - filled - mounted
        for name in absent:
            if (place := Origin(number, name)).lies_in(scan.covered):
                scan.unreadable[place] = "its disk is not mounted"
        if mounted | absent:
            root["mounts"] = sorted(mounted | absent)

    def _root_of(self, folder: Path, is_whole: bool) -> int | None:
        """The deepest root that holds what was given. A shallow one may become deep for it."""
        numbers = {root["path"]: number for number, root in enumerate(self._roots)}
        own = numbers.get(str(folder))
        above = (numbers[path] for path in map(str, folder.parents) if path in numbers)
        holder = next((number for number in above if not self._roots[number].get("shallow")), None)
        if own is not None and is_whole and self._roots[own].get("shallow"):
            if holder is not None:  # the subfolders are that root's already
                return holder
            self._roots[own]["shallow"] = False
        return holder if own is None else own

    def _follow_move(self, folder: Path, listing: Listing, is_whole: bool) -> int | None:
        """The root whose files have all left their place, and most of them for `folder`."""
        for number, root in enumerate(self._roots):
            old, sizes = Path(root["path"]), self._sizes[number]
            if any(os.path.exists(os.path.join(old, name)) for name in sizes):
                continue
            alike = [source for source in listing.sources if sizes.get(source.id) == source.size]
            sample = alike[:: len(alike) // _MOVED_SAMPLE + 1]
            same = sum(self._is_same(Origin(number, source.id), source) for source in sample)
            if same and same * len(alike) >= _MOVED_SHARE * len(sizes) * len(sample):
                warn(f"{folder} has the files that were in {old}, so it takes that folder's place")
                for other in self._roots:
                    path = Path(other["path"])
                    if path.is_relative_to(old) and (other is root or not path.exists()):
                        other["path"] = str(folder / path.relative_to(old))
                root["shallow"] = bool(root.get("shallow")) and not is_whole
                return number
        return None


def list_paths(paths: Sequence[Path]) -> Iterator[tuple[Path, Listing, bool]]:
    """Each folder with its files, and whether those are all of them."""
    files: dict[Path, list[Source]] = defaultdict(list)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; the index is unchanged")
        if not path.is_dir():
            files[path.parent] += walk(path).sources
            continue
        listing = walk(path.resolve())
        if not listing.sources:
            cause = "".join(f" ({cause})" for cause in list(listing.unreadable.values())[:1])
            raise InputError(
                f"{path} holds no MIDI files, scores or archives{cause}; the index is unchanged. "
                "To drop the pieces of an emptied folder, use 'polyindex remove'"
            )
        yield path.resolve(), listing, True
    for folder, sources in files.items():
        yield folder.resolve(), Listing(sources, {}), False


def _folders_of(names: Iterable[str]) -> set[str]:
    """Every folder on the way to these files."""
    parents = {name.rpartition("/")[0] for name in names} - {""}
    return parents | _folders_of(parents) if parents else parents


def _below(path: Path, folder: Path) -> str:
    return name_to_text("/".join(path.relative_to(folder).parts))


def _prefixes(folder: str) -> Iterator[str]:
    name = name_to_text(Path(folder).name) or "root"
    yield from ("", f"{name}/")
    yield from (f"{name}-{number}/" for number in count(2))


def warn(message: str) -> None:
    """Tell the user of something that does not stop the run."""
    warnings.warn(message, PolyindexWarning, stacklevel=2)
