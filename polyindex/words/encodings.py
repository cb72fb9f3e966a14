"""The encoding of each word field."""

from functools import lru_cache

from polyindex.profile import Profile
from polyindex.words.paper import PaperEncoding
from polyindex.words.voice import VoiceEncoding

paper_encoding = lru_cache(maxsize=16)(PaperEncoding)


def field_encoding(profile: Profile, field: str) -> PaperEncoding | VoiceEncoding:
    """What spells the words of "env", "all" or "voice"."""
    return VoiceEncoding(profile.voice, profile.links) if field == "voice" else paper_encoding(profile.paper)
