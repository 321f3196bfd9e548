"""What to measure, checked before anything is built."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from tfsmith.errors import BadInput, unknown

MAX_CPUS = 1024


class Input(Struct, frozen=True):
    name: str
    shape: tuple[int, ...]
    file: Path | None = None


class Request(Struct, frozen=True, omit_defaults=True):
    threads: tuple[int, ...]
    runs: int | None = None
    warmup: int | None = None
    cpus: tuple[int, ...] = ()
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Input, ...] = ()
    delegate: str = ""
    flags: tuple[str, ...] = ()
    ops: bool = False
    rounds: int | None = None
    tolerance: float | None = None
    fail_slower: float | None = None

    @property
    def pinning(self) -> list[str]:
        """The CPUs go into a mask, since Android's taskset takes no list."""
        return ["taskset", f"{sum(1 << cpu for cpu in self.cpus):x}"] if self.cpus else []


def whole(flag: str, text: str, least: int = 1, most: int = 10**9) -> int:
    if not (re.fullmatch(r"\s*[0-9]{1,10}\s*", text) and least <= int(text) <= most):
        raise BadInput(f"{flag}: expected a whole number from {least} to {most}, not {text!r}")
    return int(text)


def wholes(flag: str, texts: Sequence[str], least: int) -> tuple[int, ...]:
    """Reads lists such as 1,2,4-6."""
    found: set[int] = set()
    for item in (item for text in texts for item in text.split(",")):
        first, dash, last = item.partition("-") if not item.startswith("-") else (item, "", "")
        start = whole(flag, first, least, MAX_CPUS)
        found.update(range(start, (whole(flag, last, start, MAX_CPUS) if dash else start) + 1))
    return tuple(sorted(found))


def percent(flag: str, text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) < math.inf:
            return value
    except ValueError:
        pass
    raise BadInput(f"{flag}: expected a percentage of 0 or more, not {text!r}")


def inputs(shapes: Sequence[str], files: Sequence[str] = (), flag: str = "--input") -> tuple[Input, ...]:
    found = {}
    for text in shapes:
        name, _, shape = text.rpartition("=")
        if not name or name in found:
            raise BadInput(f"{flag} {text}: expected NAME=SHAPE, once for each name, such as image=1,128,128,3")
        found[name] = Input(name, tuple(whole(f"{flag} {name}", size) for size in re.split("[,x]", shape)))
    for text in files:
        name, _, file = text.partition("=")
        if not (found and file):
            raise BadInput(f"--input-file {text}: expected NAME=FILE, and its shape in --input NAME=SHAPE")
        if name not in found:
            raise unknown("input", name, found, "--input-file")
        found[name] = Input(name, found[name].shape, existing("--input-file", file))
    return tuple(found.values())


def existing(flag: str, text: str) -> Path:
    path = Path(text).expanduser().absolute()
    if not path.is_file():
        raise BadInput(f"{flag}: {text} is not a file")
    return path
