import os

# Each test compiles what it uses. test_rehearsal.py turns this on again.
os.environ["POLYINDEX_COMPILE_AHEAD"] = "0"
