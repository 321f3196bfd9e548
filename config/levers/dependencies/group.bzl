"""Compiles XNNPACK's many small C files as a few large ones, so that their headers are parsed once."""

_ALONE = "alone"

def kinds(ctx):
    """Says which sources of a repository may share a file: those of one kind. Most are of the kind "" and not listed."""
    found = {}

    # These headers give the same names to different vector types.
    for line in _search(ctx, "--only-matching", "simd/[a-z0-9_-]+\\.h"):
        path, _, header = line.partition(":")
        found[path] = found.get(path, "") + header

    # A macro, or any name at file level but that of a kernel, could change or clash with the next source.
    for path in _search(ctx, "--files-with-matches", "^(?!void |extern )[A-Za-z_]|^\\s*#\\s*(define|undef|pragma)"):
        found[path] = _ALONE

    # These wrappers do not read their own declaration, and some contradict it.
    for path in _search(ctx, "--files-with-matches", 'include "kai/'):
        found[path] = _ALONE
    return found

def _search(ctx, option, pattern):
    result = ctx.execute(["grep", "--dereference-recursive", "--include=*.c", "--perl-regexp", option, pattern, "src"])
    if result.return_code > 1:
        fail("cannot search %s: %s" % (ctx.name, result.stderr))
    return result.stdout.splitlines()

def grouped(name, srcs, kinds, size = 64):
    """Returns what stands for `srcs`: files that each join up to `size` of them, unless the build has fallen back."""
    if not srcs:
        return []  # A C++ rule refuses an empty filegroup.
    by_kind = {}
    for source in srcs:
        by_kind.setdefault(kinds.get(source, ""), []).append(source)
    outs = by_kind.pop(_ALONE, [])
    for members in by_kind.values():
        for start in range(0, len(members), size):
            outs.append("grouped/%s_%d.c" % (name, len(outs)))
            native.genrule(
                name = "grouped_%s_%d" % (name, len(outs)),
                srcs = members[start:start + size],
                outs = outs[-1:],
                cmd = """awk 'FNR == 1 { print "#line 1 \\"" FILENAME "\\"" } 1' $(SRCS) >$@""",
            )
    chosen = select({"@org_tensorflow//tfsmith/dependencies:ungrouped": srcs, "//conditions:default": outs})
    native.filegroup(name = "grouped_" + name, srcs = chosen)
    return [":grouped_" + name]
