"""Which share of a collection an index holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from polyindex.errors import InputError

_MOST_SHARDS = 10_000


class Shard(NamedTuple):
    """Share `number` of `of`, counted from 1."""

    number: int
    of: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """A shard from text such as ``2/8``."""
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text))
        if not found or not 1 <= int(found[1]) <= int(found[2]) <= _MOST_SHARDS:
            raise InputError(
                f"a shard is written K/N, with K from 1 to N and N at most {_MOST_SHARDS:,}, "
                f"such as 1/4, and not '{text}'"
            )
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def holds(self, name: str) -> bool:
        """Whether a file belongs here, by its path in its folder or archive. Other files play no part."""
        return xxh3_64_intdigest(spelled(name)) % self.of == self.number - 1


WHOLE = Shard(1, 1)


def spelled(name: str) -> bytes:
    """A file's name as bytes that are the same on every system."""
    return unicodedata.normalize("NFC", name.lstrip("/")).encode(errors="surrogatepass")


def missing_shards(shards: Iterable[Shard]) -> list[Shard]:
    """Those that would make up whole collections. Two collections may have as many shards."""
    held, collections = Counter(shards), Counter[int]()
    for shard, copies in held.items():
        collections[shard.of] = max(collections[shard.of], copies)
    wanted = (Shard(number, of) for of in sorted(collections) for number in range(1, of + 1))
    return [shard for shard in wanted if held[shard] < collections[shard.of]]


def shards_to_text(shards: list[Shard]) -> str:
    """Some shards, for a message."""
    more = f" and {len(shards) - 8:,} more" * (len(shards) > 8)
    return f"shard{'s' * (len(shards) > 1)} {', '.join(map(str, shards[:8]))}{more}"
