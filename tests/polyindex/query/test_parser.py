import pytest

from polyindex.errors import QueryError
from polyindex.profile import load_profile
from polyindex.query.parser import parse_query
from tests.polyindex.query import mutations

PROFILE = load_profile("paper")


def parse(text):
    return parse_query(text, PROFILE, "env")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (
            "#SUM ( #ODN3(bYaYA aYAYC)\n#ODN3(AYCIB CIBib)\n...\n#ODN3(bYaYA aYAYC))",
            "#sum(#od3(bYaYA aYAYC) #od3(AYCIB CIBib) #od3(bYaYA aYAYC))",
        ),
        ("\ufeff #Or(bYaYA,\u00a0aYAYC)\r\n", "#or(bYaYA aYAYC)"),
        ("#max(#2(bYaYA aYAYC)#phrase(bYaYA b?a?A))", "#max(#od2(bYaYA aYAYC) #od3(bYaYA b?a?A))"),
        ("#wsum(2 0Y0Y0 .5 #UWN0(bYaYA BYAYa))", "#wsum(2.0 0Y0Y0 0.5 #uw0(bYaYA BYAYa))"),
        ("bYaYA", "bYaYA"),
    ],
)
def test_ways_of_typing_a_query(typed, meant):
    assert str(parse(typed)) == meant


@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("#sum|(bYaYA #od3(bYaYA aYAYC)", "never closed"),
        ("#sum(#od3|(bYaYA aYAYC #od3(AYCIB CIBib))", r"never closed(?s:.*)#od3\("),
        ("#sum(#od3|(bYaYA aYAYC #or(AYCIB CIBib))", "never closed"),
        ("#sum|(#od3(bYaYA #syn(AYCIB CIBib) aYAYC)", "never closed"),
        ("#band(#tune|(C D# E F #exact(G A B))", r"never closed(?s:.*)#tune\("),
        ("#sum(bYaYA)|)", "closes nothing"),
        ("#od3(bYaYA) |#od3(aYAYC)", r"ended here(?s:.*)#sum\(QUERY"),
        ("#sum(|#pasage9(bYaYA))", r"no such operator(?s:.*)The form is #passage50\("),
        ("#od|(bYaYA aYAYC)", r"needs a width(?s:.*)#od3\(WORD"),
        ("#sum|3(bYaYA)", "takes no width"),
        ("|#od0(bYaYA aYAYC)", "from 1 to 10,000"),
        ("|#uw10001(bYaYA aYAYC)", "from 0 to 10,000"),
        ("#sum |bYaYA", r"expected '\('"),
        ("|#and()", "at least one operand"),
        ("|#not(bYaYA aYAYC)", "one operand, not 2"),
        ("#od3(bYaYA |#or(aYAYC))", "cannot stand inside #od"),
        ("#wsum(1 bYaYA |aYAYC)", "expected a weight"),
        ("#wsum(1 bYaYA 2|)", "expected a word"),
        ("|#wsum(0 bYaYA)", "needs a weight"),
        ("#sum(|bYa)", "5 letters, not 3"),
        ("#sum(b|yaya)", "not a ratio letter"),
        ("#sum(bY|?YA)", "not an interval letter"),
        ("#od3(bYaYA |... aYAYC)", "5 letters"),
        ("#sum(" + "bYaYA\n" * 50 + "bY|4YA)", "not an interval letter"),
    ],
)
def test_an_error_points_at_its_place(marked, message):
    with pytest.raises(QueryError, match=message) as raised:
        parse(marked.replace("|", ""))
    first, shown, caret, *_ = str(raised.value).split("\n")
    assert first.endswith(f"(at character {marked.index('|') + 1})")
    assert shown[caret.index("^") :] == marked.partition("|")[2]


@pytest.mark.parametrize(
    ("make", "limit", "message"),
    [
        (lambda count: "#sum(" * count + "0Y0" + ")" * count, 32, "nested too deeply"),
        (lambda count: "#sum(" + "0Y0 " * count + ")", 2000, "too many words"),
        (lambda count: "#and(" + "0Y0 " * count + ")", 753, "too many operands"),
        (lambda count: "#sum(0Y0)".ljust(count), 100_000, "too long"),
        (lambda count: f"#mod{count}(0Y0 0YB)", 10_000, "width"),
    ],
)
def test_limits(doodles, make, limit, message):
    assert doodles.search(make(limit))[0].score > 0
    with pytest.raises(QueryError, match=message):
        doodles.search(make(limit + 1))


def test_mutated_queries_run_or_are_refused(doodles):
    assert mutations.run(doodles, 2000) > 100
