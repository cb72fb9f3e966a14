"""The title and composer of a MusicXML score."""

import pytest

from tests.corpus_tools.musicxml import credit, note, read, score


@pytest.mark.parametrize(
    ("work", "movement", "printed", "title"),
    [
        ("Six Airs", "The Ferry", "", "Six Airs: The Ferry"),
        ("Six Airs", "Six Airs, no. 2", "", "Six Airs, no. 2"),
        ("Air", "Airy Dance", "", "Air: Airy Dance"),
        ("Untitled score", "ferry.mxl", "", ""),
        ("????? ??", "", "", ""),
        ("Why?", "", "", "Why?"),
        ("Title", "", credit("Slowly", size=14) + credit("The Ferry"), "The Ferry: Slowly"),
        ("", "", credit("The Ferry", "title", 9) + credit("Subtitle", "subtitle"), "The Ferry"),
        ("", "", credit("For my aunt", size=10), ""),
    ],
)
def test_titles(work, movement, printed, title):
    head = f"<work><work-title>{work}</work-title></work><movement-title>{movement}</movement-title>{printed}"
    assert read(score([note("D4")], head=head)).title == title


@pytest.mark.parametrize(
    ("creators", "composer"),
    [
        ({"lyricist": "Poet", "composer": "Anon."}, "Anon."),
        ({"lyricist": "Poet"}, ""),
        ({"composer": "Composer / arranger"}, ""),
        ({"composer": "Words by Poet\nMusic by Anon."}, "Anon."),
        ({"composer": "Trad.\narr. Someone"}, "Trad."),
    ],
)
def test_the_composer_is_no_one_else(creators, composer):
    people = "".join(f'<creator type="{role}">{name}</creator>' for role, name in creators.items())
    assert read(score([note("D4")], head=f"<identification>{people}</identification>")).composer == composer
