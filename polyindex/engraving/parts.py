"""Which of a piece's parts are shown, and on which staves."""

from collections import Counter, defaultdict

import numpy as np

from corpus_tools.notes import Notes
from polyindex.engraving.grid import to_chords
from polyindex.engraving.lag import slight_lag
from polyindex.engraving.settings import SETTINGS
from polyindex.engraving.sheet import Bar, Part, Played, Staff
from polyindex.engraving.staves import choose_clefs, has_wide_leap, split_hands, to_voices

Player = tuple[int, int]  # a track and a channel

_LONGEST_NAME = 16  # characters


def choose_parts(
    notes: Notes, played: list[Played], bars: list[Bar], most: int, *, is_written: bool
) -> tuple[list[Part], int]:
    """The parts that fit on `most` staves, in the file's order, and how many do not."""
    by_part: dict[Player, list[Played]] = defaultdict(list)
    for note in played:
        by_part[notes.track.item(note.head.number), notes.channel.item(note.head.number)].append(note)
    pairs = _pairs_of_hands(notes, sorted(by_part))
    hands: dict[Player, list[list[Played]]] = {}
    for player in _by_importance(by_part):
        own, room = by_part[player], most - sum(map(len, hands.values()))
        is_needed = not hands or any(note.head.mark for note in own)
        if is_needed or room > 0:
            own = own if is_written else _without_lag(own)
            staves = [own] if is_written and player in {*pairs, *pairs.values()} else split_hands(own, bars)
            hands |= {player: staves} if is_needed or len(staves) <= room else {}
    left_out = len(by_part) - len(hands)
    for upper, lower in pairs.items():
        if len(hands.get(upper, ())) == len(hands.get(lower, ())) == 1:
            hands[upper] += hands.pop(lower)
    names = {player: " ".join(notes.track_name(player[0]).split()) for player in sorted(hands)}
    are_told_apart = len(set(names.values())) > 1 or (left_out and is_written)
    voices = SETTINGS.staves.score_voices if is_written else SETTINGS.staves.voices
    return [
        Part(
            _shortened(name) if are_told_apart else "",
            _staves(hands[player], bars, voices, is_written=is_written, instrument=name),
        )
        for player, name in names.items()
    ], left_out


def _pairs_of_hands(notes: Notes, players: list[Player]) -> dict[Player, Player]:
    """Neighbouring parts that alone share a name, as a piano's staves do in kern and in many MIDI files."""
    names = [notes.track_name(track) for track, _ in players]
    counts = Counter(names)
    return {
        players[place]: players[place + 1]
        for place, name in enumerate(names[:-1])
        if name and counts[name] == 2 and names[place + 1] == name
    }


def _without_lag(notes: list[Played]) -> list[Played]:
    lag = slight_lag(np.array([note.start for note in notes]))
    return [Played(start - lag, end - lag, head) for start, end, head in notes] if lag else notes


def _by_importance(by_part: dict[Player, list[Played]]) -> list[Player]:
    """The marked parts, the bass, and then the others by their variety, with those that double one last."""
    sounds = {
        key: {(round(4 * at.start), at.head.pitch % 12) for at in part} for key, part in by_part.items()
    }
    bass = min(by_part, key=lambda key: sum(at.head.pitch for at in by_part[key]) / len(by_part[key]))
    order = sorted(
        by_part,
        key=lambda key: (
            -sum(bool(note.head.mark) for note in by_part[key]),
            key != bass,
            -len({pitch for _, pitch in sounds[key]}),
        ),
    )
    doubles = {
        key
        for place, key in enumerate(order)
        if not any(note.head.mark for note in by_part[key])
        and any(sounds[key] == sounds[at] for at in order[:place])
    }
    return sorted(order, key=doubles.__contains__)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1].rstrip()}…"


def lone_part(played: list[Played], bars: list[Bar], *, is_written: bool) -> Part:
    """Notes out of their context. A line stays one voice on one staff, whichever instruments play it."""
    is_line = len({round(note.start * 16) for note in played}) == len(played)
    played = played if is_written else _without_lag(played)
    hands = [played] if is_line and not has_wide_leap(played) else split_hands(played, bars)
    return Part("", _staves(hands, bars, 1 if is_line else SETTINGS.staves.voices, is_written=is_written))


def _staves(
    hands: list[list[Played]], bars: list[Bar], voices: int, *, is_written: bool, instrument: str = ""
) -> list[Staff]:
    staves = (to_chords(hand, bars, is_written=is_written) for hand in hands)
    player = instrument if len(hands) == 1 else None
    return [Staff(to_voices(chords, voices), choose_clefs(chords, bars, player)) for chords in staves]
