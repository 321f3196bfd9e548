"""A benchmark program as config/benchmarks.toml describes it: the flags that it takes and what it prints."""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tfsmith import data
from tfsmith.commands.benchmark.request import Input, Request
from tfsmith.commands.benchmark.results import Operator, Timing
from tfsmith.errors import BadInput, Failure, unknown


class Profile(Struct, frozen=True):
    start: str
    row: str
    part: str = ""


class Program(Struct, frozen=True):
    product: str
    file: str
    results: list[str]
    profile: Profile
    mistakes: dict[str, str]
    flags: dict[str, list[str]]
    delegates: dict[str, list[str]]
    errors: list[str] = []
    model_setting: str = ""  # names a model that is compiled in, and whose shapes it does not know
    input_file: str = ""  # the name under which it looks for an input's data
    variables: str = ""  # the prefix of those that it reads
    env: dict[str, str] = {}
    device_env: dict[str, str] = {}

    def check(self, request: Request) -> None:
        if request.delegate and request.delegate not in self.delegates:
            raise unknown("delegate", request.delegate, self.delegates, "--delegate")
        if self.model_setting and not (request.inputs and request.outputs):
            raise BadInput(f"{self.product} needs the model's --input NAME=SHAPE and --output NAME=SHAPE")
        if request.outputs and not self.model_setting:
            raise BadInput("--output is for MACE: a TensorFlow Lite model names its own outputs")
        for item in (*request.inputs, *request.outputs):
            if "," in item.name or ("," in str(item.file) and not self.input_file):
                raise BadInput(f"{self.file} cannot take a comma in the name or file of {item.name}")

    def environment(self, *, on_device: bool) -> list[str]:
        """The user's own values win, and reach a device too."""
        given = {
            name: value for name, value in os.environ.items() if self.variables and name.startswith(self.variables)
        }
        return [
            f"{name}={value}" for name, value in (self.env | (self.device_env if on_device else {}) | given).items()
        ]

    def arguments(
        self, request: Request, model: Path, threads: int, place: Callable[[Path], str], *, profile: bool = False
    ) -> list[str]:
        """`place` says where the program finds a file."""
        files = [(item.name, place(item.file)) for item in request.inputs if item.file]
        values = {
            "model": place(model),
            "threads": threads,
            "runs": request.runs,
            "warmup": request.warmup,
            "pinned": request.cpus,
            **_tensors("input", request.inputs),
            **_tensors("output", request.outputs),
            "input_folder": files and posixpath.dirname(files[0][1]),
            "input_files": ",".join(":".join(part.replace(":", "::") for part in pair) for pair in files),
            "profile": profile,
        }
        own = [flag.format(value) for name, value in values.items() if value for flag in self.flags.get(name, ())]
        return [*own, *self.delegates.get(request.delegate, ()), *request.flags]

    def require_no_mistake(self, output: str) -> None:
        for pattern, message in self.mistakes.items():
            found = re.search(pattern, output)
            if found:
                raise BadInput(f"{self.file}: {message.format(*map(str.strip, found.groups()))}")
        for pattern in self.errors:
            found = re.search(pattern, output)
            if found:
                raise Failure(f"{self.file}: {found[0]}", output[: found.start()].strip()[-1000:])

    def timing(self, output: str, model: str, threads: int) -> Timing:
        figures: dict[str, Any] = {"model": model, "threads": threads, "start_us": None}
        for pattern in self.results:
            for found in list(re.finditer(pattern, output))[-1:]:
                figures |= {name: text for name, text in found.groupdict().items() if text}
        try:
            spread = dict.fromkeys(("min_us", "max_us"), figures.get("mean_us"))
            return msgspec.convert(spread | figures, Timing, strict=False)
        except msgspec.ValidationError:
            raise Failure(f"{self.file} printed no result", output.strip()[-1000:]) from None

    def operators(self, output: str) -> tuple[Operator, ...]:
        found, part = [], ""
        for line in output.partition(self.profile.start)[2].splitlines():
            if self.profile.part and (heading := re.match(self.profile.part, line)):
                part = heading[1]
            elif row := re.fullmatch(self.profile.row, line):
                found.append(Operator(row["name"], int(row["nodes"]), float(row["ms"]), part))
        if not found:
            raise Failure(f"{self.file} printed no operator profile")
        return tuple(sorted(found, key=lambda operator: -operator.ms))


class Stock(Struct, frozen=True):
    product: str
    stock: str
    versions: str = ""
    beside: tuple[str, ...] = ()


class Catalogue(Struct, frozen=True):
    runtimes: dict[str, str]
    programs: dict[str, Program]
    wheels: list[Stock]


def catalogue() -> Catalogue:
    return data.typed("benchmarks", Catalogue)


def _tensors(kind: str, items: Sequence[Input]) -> dict[str, str]:
    shapes = (",".join(map(str, item.shape)) for item in items)
    return {f"{kind}_names": ",".join(item.name for item in items), f"{kind}_shapes": ":".join(shapes)}


def for_products(products: Sequence[str]) -> Program:
    """Gives the one that the profile builds, or else TensorFlow Lite's."""
    programs = catalogue().programs
    return next((each for each in programs.values() if each.product in products), programs["tflite"])
