"""Notes to staff notation, as MusicXML and as SVG. It knows nothing of indexes or kinds of result.

notes -> bars and staves (arranging) -> voices -> note values -> MusicXML -> verovio -> SVG
"""
