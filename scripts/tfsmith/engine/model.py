"""The plan. Preview, dry run, skipping and the manifest all come from it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import structs

from tfsmith import digests
from tfsmith.adapters.process import Command
from tfsmith.engine import manifest
from tfsmith.engine.buildlog import BuildLog
from tfsmith.engine.manifest import Check, Manifest, Provenance
from tfsmith.engine.workspace import Workspace

WORK = ".work"  # The steps' own folder within `staging`, which is not published.


class Matching(str):
    """This argument stands for the files that match it, which are known only when its step runs."""


@dataclass(frozen=True)
class Step:
    title: str
    work: Command | Callable[[], object]
    output: Path | None = None  # where the command's output goes, if a later step reads it


@dataclass(frozen=True)
class Artifact:
    manifest: Manifest  # as planned: no files and no checks yet
    folder: Path
    staging: Path
    targets: tuple[str, ...]
    steps: tuple[Step, ...]  # fill `staging` from Bazel's outputs
    check: Callable[[Manifest], Sequence[Check]]  # of `staging`
    left_to_bazel: str = ""  # a flag or setting that names files which only Bazel can judge
    loose: bool = False  # Its files join those of earlier releases in `folder`, with no manifest.
    check_commands: Callable[[], Mapping[str, Sequence[Command]]] = dict  # by the name of each check

    def staleness(self) -> str:
        """Says why what is published cannot be kept; empty if it can."""
        published = manifest.read(self.folder)
        if published is None:
            return "its manifest is damaged" if (self.folder / manifest.NAME).exists() else "not built yet"
        new, old = self.manifest.inputs, published.inputs
        changed = sorted(name for name in new.keys() | old.keys() if new.get(name) != old.get(name))
        if changed:
            flags = _difference(published, self.manifest) if changed == ["flags"] else ""
            return f"flags changed ({flags})" if flags else f"{', '.join(changed)} changed"
        damaged = manifest.damaged(self.folder, published)
        return f"{damaged[0]} is missing or altered" if damaged else ""

    def made_from(self, source: Provenance) -> "Artifact":
        """If the source changed during the build, the result stands for neither state and is built again next time."""
        planned = self.manifest
        if source == planned.source:
            return self
        mixed = digests.of_value(planned.source, source)
        provenance = structs.replace(planned.source, edits=mixed)
        inputs = planned.inputs | {"source": mixed[:16]}
        return replace(self, manifest=structs.replace(planned, source=provenance, inputs=inputs))

    def reason(self, fresh: bool = False) -> str:
        """Says why Bazel must be asked; empty if it need not be."""
        if fresh:
            return "--fresh"
        unsure = "--source" if self.manifest.source.kind == "checkout" else self.left_to_bazel
        return self.staleness() or (f"only Bazel knows what changed in {unsure}" if unsure else "")


def targets_of(artifacts: Sequence[Artifact]) -> list[str]:
    return list(dict.fromkeys(target for artifact in artifacts for target in artifact.targets))


def _difference(old: Manifest, new: Manifest) -> str:
    before, after = (set(" ".join(each.flags).split()) for each in (old, new))
    changes = [f"added {flag}" for flag in sorted(after - before)]
    changes += [f"dropped {flag}" for flag in sorted(before - after)]
    return ", ".join(changes if len(changes) <= 4 else [*changes[:4], "..."])


@dataclass(frozen=True)
class Fallback:
    """Where one of Bazel's errors matches this pattern, the build goes on with the flag."""

    error: str
    flag: str


@dataclass(frozen=True)
class Cell:
    """A cell is one Bazel call. Artifacts that do not depend on Python appear in each cell but are made once."""

    id: str
    workspace: Workspace
    prepare: tuple[Step, ...]
    preflight: Callable[[], None]
    artifacts: tuple[Artifact, ...]
    analyse_first: bool
    jobs: int  # 0 derives it from the machine
    memory_per_job: int
    source_now: Callable[[], Provenance]  # a checkout may be edited while it compiles
    estimate: str  # of the time and disk that a long build takes
    # What runs beside the Bazel call that compiles these targets, and the commands that it starts first.
    companion_commands: Callable[[Sequence[str]], Sequence[Command]]
    companion: Callable[[Sequence[str], BuildLog], AbstractContextManager[None]]
    first_sources: tuple[str, ...] = ()  # which compile before all else, since they are the likeliest to fail
    fallbacks: Mapping[str, Fallback] = field(default_factory=dict)  # by what each does without

    @property
    def expunge(self) -> Step:
        return Step("bazel clean", self.workspace.bazel_command("clean", "--expunge"))

    def commands(self, artifacts: Sequence[Artifact], fresh: bool = False) -> list[Command]:
        targets = ["--", *targets_of(artifacts)]
        uncached = ["--disk_cache=", "--noremote_accept_cached"] if fresh else []
        passes = [["--nobuild", "--keep_going", *targets]] if self.analyse_first else []
        if self.first_sources:
            objects_only = ["--compile_one_dependency", "--output_groups=compilation_outputs"]
            passes.append([*objects_only, "--", *self.first_sources])
        return [self.workspace.bazel_command("build", *uncached, *words) for words in (*passes, targets)]
