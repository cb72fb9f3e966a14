import pytest

import polyindex
from corpus_tools.errors import ReadError
from polyindex import InputError
from polyindex.profile import load_profile
from tests.music import tune
from tests.polyindex.indexing.building import build, command


@pytest.mark.parametrize(
    ("profile", "works", "lacks"),
    [
        ("default", {"method": "nested"}, {"method": "nested", "words": "all"}),
        ("Melody", {}, {"method": "nested"}),
        ("paper", {"method": "nested", "words": "all"}, {}),
    ],
)
def test_shipped_profiles(music, tmp_path, profile, works, lacks):
    index = build(tmp_path / "ix", music, profile=profile)
    assert index.search(tune(2), **works)[0].id == "b.mid"
    with pytest.raises(InputError, match="--profile"):
        index.search(tune(2), **lacks)


@pytest.mark.parametrize("n", [2, 5, 7])
def test_an_index_keeps_its_profile(music, tmp_path, n):
    (tmp_path / "mine.toml").write_text(f"\ufeff[Paper]\r\nN = {n}\r\n", encoding="utf-8")
    build(tmp_path / "ix", music / "a.mid", profile=tmp_path / "mine.toml")
    options = ["index", music, "--no-patterns", "--index", tmp_path / "ix"]
    assert command(*options, "--profile", tmp_path / "mine.toml").exit_code == 0
    with pytest.raises(InputError, match="keeps the profile"):
        command(*options, "--profile", "default")
    (tmp_path / "mine.toml").unlink()
    index = polyindex.Index.open(tmp_path / "ix")
    assert (index.profile.paper.n, index.search(tune(2), method="nested")[0].id) == (n, "b.mid")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word = []", "word"),
        ("[paper]\nm = 3", r"paper\.m"),
        ("[paper]\nn = 1", "from 2 to 7"),
        ("[links]\nleap = nan", r"links\.leap"),
        ('words = ["env", "env"]', "each once"),
        ('patterns = "motif"', "no preset 'motif'"),
        ("[paper", "not valid TOML"),
    ],
)
def test_a_mistaken_profile_makes_no_index(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        polyindex.Index.create(tmp_path / "ix", tmp_path / "mine.toml")
    assert not (tmp_path / "ix").exists()


def test_a_preset_lies_beside_its_profile(tmp_path):
    (tmp_path / "mine.toml").write_text('patterns = "short.toml"')
    (tmp_path / "short.toml").write_text("b = 6")
    assert load_profile(tmp_path / "mine.toml").patterns == str(tmp_path / "short.toml")


def test_a_mistaken_first_run_leaves_no_index_to_fix_the_profile(music, tmp_path):
    (tmp_path / "empty").mkdir()
    for mistake in ([tmp_path / "empty"], [tmp_path / "absent"], [music, "--metadata", tmp_path / "no.csv"]):
        with pytest.raises((InputError, ReadError)):
            command("index", *mistake, "--index", tmp_path / "ix")
    assert not (tmp_path / "ix").exists()
