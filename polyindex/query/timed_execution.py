"""Running a structured query that has tunes. Its words, and all that combines terms, work as ever."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from corpus_tools.notes import Notes
from kernel_tools.arrays import Floats, Ints, Mask, Structs
from polyindex.query import beliefs
from polyindex.query.entries import Entries
from polyindex.query.execution import Execution
from polyindex.query.settings import TUNES
from polyindex.query.term_counts import count_others, make_counts, to_beliefs
from polyindex.query.timed_windows import Budget, Matcher, Span
from polyindex.query.tree import Node, descend, wanted_terms
from polyindex.ranking import Explanation, Match, Ranking
from polyindex.store.excerpts import LazyNotes
from polyindex.store.peers import among, total

WORDS = "words"  # stands for all of a query's words among a hit's operands


class TimedExecution(Execution):
    """One query with tunes, on one set of records."""

    def rank(self, allowed: Mask, top: int) -> Ranking:
        nodes = list(descend(self._plan.query))
        # Only these two operators ask how many records have a tune.
        scope = self._records.live if any(node.name in ("bm25", "passage") for node in nodes) else allowed
        tunes = {node.text: node for node in nodes if node.has_times and not node.operands}
        self._remarks: list[str] = []
        with among(None):  # how often a tune is sought depends on what a shard holds
            self._entries = {text: Entries(node, self._records, scope) for text, node in tunes.items()}
            self._search_again(scope)
        for entries in self._entries.values():
            entries.remark_on_chance()
            self._remarks += entries.remarks
        self._budget, self._barless = Budget(), np.zeros_like(allowed)
        parts: list[Any] = [self._counts, *self._count_timed()]
        self._counts = np.frombuffer(bytearray().join(parts), beliefs.COUNT)
        if barless := total("barless", int((self._barless & allowed).sum())):
            self._remarks.append(
                f"{barless:,} {self._records.kind}(s) with every operand of a window in bars have no bars to "
                "trust, so it cannot match there. Measure in seconds to include them, as in #od20s."
            )
        return super().rank(allowed, top)._replace(remarks=self._remarks)

    def _search_again(self, scope: Mask) -> None:
        """Seek each tolerant tune in the records that any operand has found, those with most first."""
        has_words = np.zeros_like(scope)
        has_words[self._counts["record"]] = True
        finds = scope * (2 * sum(entries.counts > 0 for entries in self._entries.values()) + has_words)
        found = np.flatnonzero(finds)
        found = found[np.lexsort((self._records.keys[found], -finds[found]))]
        tolerant = [entries for entries in self._entries.values() if entries.node.name == "tune"]
        for entries in tolerant:
            entries.align_within(found[: TUNES.most_pieces])
        if tolerant and len(found) > TUNES.most_pieces:
            self._remarks.append(
                f"The operands occur in {len(found):,} {self._records.kind}s. Each #tune was sought closely "
                f"in {TUNES.most_pieces:,}, so the rest may have inexact entries that were missed. "
                "A filter narrows them."
            )

    def _count_timed(self) -> Iterator[Structs]:
        plan = self._plan
        for slot in plan.timed:
            term = plan.terms[slot]
            if term.name == "passage":
                self._give_positions(term)
                yield from count_others(plan, [slot], self._statistics, self._lexicons)
            else:
                counts, best = self._tally(term)
                best = np.maximum(best, TUNES.unconvincing_score) * (counts > 0)  # so that #not rules it out
                grades = best * (1 - TUNES.repeat_share / np.maximum(counts, 1))
                yield make_counts(slot, counts if plan.kinds[slot] == beliefs.OKAPI else to_beliefs(grades))

    def _tally(self, term: Node) -> tuple[Ints, Floats]:
        """A term's number of matches in each record, and the best one's score."""
        if not term.operands:
            return self._entries[term.text].counts, self._entries[term.text].best
        counts, best = np.zeros(len(self._barless), np.int64), np.zeros(len(self._barless))
        for number in np.flatnonzero(self._may_hold(term)).tolist():
            spans = self._spans(term, number)
            counts[number], best[number] = len(spans), max((span.score for span in spans), default=0)
        return counts, best

    def _may_hold(self, term: Node) -> Any:
        if not term.operands:
            return self._entries[term.text].counts > 0
        return (np.any if term.name == "syn" else np.all)(list(map(self._may_hold, term.operands)), axis=0)

    def _spans(self, term: Node, number: int) -> list[Span]:
        notes = LazyNotes.at(self._records, number)
        matcher = Matcher(notes, lambda tune: self._entries[tune.text].matches(number, notes), self._budget)
        spans = matcher.spans(term)
        self._barless[number] |= matcher.lacks_bars
        return spans

    def _give_positions(self, passage: Node) -> None:
        """In a passage, a match of tunes lies at the event of its first note."""
        for term in (node for node in descend(passage, into_terms=False) if node.has_times):
            numbers = np.flatnonzero(self._may_hold(term)).tolist()
            for lexicon, base in zip(self._lexicons, self._records.bases, strict=False):
                starts, positions = lexicon.postings.starts, []
                for number in (number for number in numbers if base <= number < base + len(starts) - 1):
                    events = self._plan.encoding.events(self._records.notes(number))
                    firsts = [span.first_note for span in self._spans(term, number)]
                    positions += (starts[number - base] + events.searchsorted(firsts, "right") - 1).tolist()
                lexicon.given[term.text] = np.array(positions, np.int32)

    def _matches(self, rank: int, notes: Notes) -> list[Match]:
        """Every match of every term. The first term's best leads, and has the best of each other as well."""
        number, self._budget = self._best.item(rank), Budget()
        terms = {term.text: term for term in wanted_terms(self._plan.query)}.values()
        lists = [[span.to_match() for span in self._spans(term, number)] for term in terms if term.has_times]
        if any(term.has_positions for term in terms):
            lists.append(
                [match._replace(operands=((WORDS, match),)) for match in super()._matches(rank, notes)]
            )
        lists = [matches for matches in lists if matches]
        if not lists:
            return []
        best = max(lists[0], key=lambda match: match.score)
        others = (
            max(matches, key=lambda match: (match.score, -abs(match.indices[0] - best.indices[0])))
            for matches in lists[1:]
        )
        operands = [operand for match in (best, *others) for operand in match.operands]
        rest = [match for matches in lists for match in matches if match is not best]
        return [best._replace(operands=operands), *rest]

    def _account_for(self, slot: int, number: int, matches: int) -> tuple[str, list[Explanation]]:
        term, self._budget = self._plan.terms[slot], Budget()
        if not term.has_times:
            return super()._account_for(slot, number, matches)
        explanation = self._explain_timed(term, number)
        return explanation.label, list(explanation.parts)

    def _explain_timed(self, term: Node, number: int) -> Explanation:
        """Its value is the best match's score."""
        spans = self._spans(term, number)
        best = max((span.score for span in spans), default=0.0)
        facts = [f"{len(spans)} place(s), the best scoring {best:.3g}" if spans else "not found"]
        if term.name == "tune":
            entries = self._entries[term.text]
            facts += [f"{entries.exact_count(number)} exact"] if spans else []
            facts.append(f"inexact ones count from {entries.least_score:.3g}")
        if term.operands and not spans and self._barless[number]:
            facts.append("there are no bars to measure by")
        name = term.text.partition("(")[0] if term.operands else term.text
        parts = [self._explain_timed(operand, number) for operand in term.operands]
        return Explanation(f"{name}: {'; '.join(facts)}", best, parts)
