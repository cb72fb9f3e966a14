"""Whoosh queries over musical words: the base class, the paper's operators, and their parser."""
