"""The web page and its JSON API: a read-only shell over `polyindex.Index`."""
