"""The `headers` lever: compiles that read the same headers parse them once. docs/speed.md describes it.

Before a build, `survey` and `grouping` find the headers that many sources share. During it, `launcher` runs for every
C++ compile, so it and its modules import only the quickest parts of the standard library.
"""

GUIDE, JOURNAL, PRECOMPILED = "guide", "journal", "pch"  # files of the store
