"""The steps of a search for a whole piece: read it, rank each shard's versions of it, and merge them."""

from functools import partial
from typing import Any

from polyindex.profile import VOICE
from polyindex.search.options import Options
from polyindex.search.pipeline import filter_records
from polyindex.search.source import WholePiece, read_piece
from polyindex.store.snapshot import Shards, Snapshot
from polyindex.versions.results import Version
from polyindex.versions.similar import best_first, find_similar


def similar(shards: Shards, source: Any, options: Options) -> list[Version]:
    """The pieces that share music with `source`, best first and without the piece itself."""
    shards.profile.require_words(VOICE)
    shares = shards.ask(_similar_in_shard, read_piece(source, shards), options)
    return best_first([version for share in shares for version in share])[: options.top]


def _similar_in_shard(snapshot: Snapshot, piece: WholePiece, options: Options) -> list[Version]:
    allowed, is_itself = (
        filter_records(snapshot, snapshot.pieces, options.where),
        partial(piece.is_itself, snapshot),
    )
    return find_similar(snapshot.pieces, allowed, piece.notes, options.top, is_itself)
