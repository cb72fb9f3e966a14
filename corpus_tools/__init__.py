"""Files to notes and back: MIDI, scores, melody text, tables and collections."""
