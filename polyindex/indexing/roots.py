"""Which indexed folder a file belongs to, and so what its id is."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from corpus_tools.collection import Listing, Source, walk
from polyindex.errors import InputError


class Origin(NamedTuple):
    """A file on disk: its root's number, and its name under that root."""

    root: int
    name: str


class Scan(NamedTuple):
    """The files at one path that the user gave.

    Attributes
    ----------
    covered, unreadable
        The roots and folders that were looked through, and those among them that could not be listed.
    """

    sources: dict[Origin, Source]
    covered: list[Origin]
    unreadable: dict[Origin, str]


def lies_in(origin: Origin, folder: Origin) -> bool:
    """Whether `origin` is `folder` or lies under it. A root's own name is empty."""
    return origin.root == folder.root and f"{origin.name}/".startswith(folder.name and f"{folder.name}/")


class Roots:
    """The index's list of roots. A file belongs to the deepest root that holds it, so none is indexed twice."""

    def __init__(
        self, roots: list[dict[str, str]], owners: dict[str, Origin], sizes: dict[Origin, int]
    ) -> None:
        """`owners` has the file behind each id prefix and name that is in use; `sizes` each known file's size."""
        self._roots, self._owners, self._sizes = roots, owners, sizes
        self._labels = {origin: label for label, origin in owners.items()}

    def scan(self, given: Path) -> Scan:
        """List a folder, file or archive, making it a root if it lies in none."""
        if not given.exists():
            raise InputError(f"{given} does not exist; the index is unchanged")
        path = given.resolve() if given.is_dir() else given.parent.resolve() / given.name
        listing = walk(path)
        if not listing.sources:
            cause = "".join(f" ({cause})" for cause in list(listing.unreadable.values())[:1])
            raise InputError(
                f"{given} holds no MIDI files, scores or archives{cause}; the index is unchanged. "
                "To drop the pieces of an emptied folder, use 'polyindex remove'"
            )
        if not any(path.is_relative_to(root["path"]) for root in self._roots):
            self._add_root(path, listing)
        folder = path if path.is_dir() else path.parent
        paths = {Path(root["path"]): number for number, root in enumerate(self._roots)}
        inner = {
            root: number for root, number in paths.items() if root.is_relative_to(path) and root.exists()
        }
        outer = max((root for root in paths if path.is_relative_to(root)), key=lambda root: len(root.parts))
        lead = _text(folder.relative_to(outer).as_posix()) + "/" if folder != outer != path else ""
        deeper = sorted(
            ((_text(r.relative_to(path).as_posix()), r) for r in inner if r != path), reverse=True
        )

        def origin_of(name: str) -> Origin:
            for start, root in deeper:
                if f"{name}/".startswith(f"{start}/"):
                    return Origin(
                        inner[root], name[len(start) + 1 :] or ("" if root.is_dir() else _text(root.name))
                    )
            return Origin(paths[outer], lead + name)

        sources = {origin_of(source.id): source for source in listing.sources}
        # An inner root without files may be unmounted, so it is left as it is.
        covered = [Origin(number, "") for number in {origin.root for origin in sources} & set(inner.values())]
        if path != outer:
            covered.append(Origin(paths[outer], _text(path.relative_to(outer).as_posix())))
        return Scan(sources, covered, {origin_of(name): cause for name, cause in listing.unreadable.items()})

    def label(self, origin: Origin) -> str:
        """A file's id. It never changes, and is never another file's."""
        if origin not in self._labels:
            root = self._roots[origin.root]
            labels = (root["prefix"] + prefix + origin.name for prefix in _prefixes(Path(root["path"])))
            self._labels[origin] = next(label for label in labels if label not in self._owners)
            self._owners[self._labels[origin]] = origin
        return self._labels[origin]

    def _add_root(self, path: Path, listing: Listing) -> None:
        for number, root in enumerate(self._roots):
            if not Path(root["path"]).exists() and self._has_moved(number, listing):
                root["path"] = str(path)
                return
        free = (p for p in _prefixes(path) if not any(p + s.id in self._owners for s in listing.sources))
        self._roots.append({"path": str(path), "prefix": next(free)})

    def _has_moved(self, number: int, listing: Listing) -> bool:
        """Whether all of a lost root's files are in `listing`, with the same names and sizes."""
        same = sum(self._sizes.get(Origin(number, source.id)) == source.size for source in listing.sources)
        return 0 < same == Counter(origin.root for origin in self._sizes)[number]


def _prefixes(root: Path) -> Iterator[str]:
    name = _text((root if root.is_dir() else root.parent).name) or "root"
    yield from ("", f"{name}/")
    yield from (f"{name}-{number}/" for number in count(2))


def _text(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
