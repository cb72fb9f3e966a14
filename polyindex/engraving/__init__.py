"""Notes to staff notation, as MusicXML and as SVG. It knows nothing of indexes or kinds of result.

notes -> bars -> parts and staves -> a grid -> voices -> note values -> MusicXML -> verovio -> SVG
"""
