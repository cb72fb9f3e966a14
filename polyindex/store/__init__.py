"""The index on disk: a Whoosh index whose segments carry a file of arrays beside Whoosh's own.

Conventions
-----------
A *record* is a Whoosh document: a piece or a pattern. A segment holds records of one kind and never
changes, except that the table of contents marks records as deleted. Class paths in `codec` and
`schema` are pickled into every index, so they must keep their names.
"""
