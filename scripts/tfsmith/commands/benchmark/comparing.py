"""Times two wheels in alternating rounds."""

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from tfsmith import data
from tfsmith.adapters import process
from tfsmith.commands.benchmark import judging
from tfsmith.commands.benchmark.environments import Side
from tfsmith.commands.benchmark.machines import Host
from tfsmith.commands.benchmark.program import catalogue
from tfsmith.commands.benchmark.request import Request
from tfsmith.commands.benchmark.results import Results
from tfsmith.errors import BadInput, Failure
from tfsmith.models.finding import is_saved_model
from tfsmith.projects import table

log = logging.getLogger(__name__)
WORKLOADS = ("matmul", "convolution", "training step")  # time_wheel.py defines them
DEFAULTS = {"rounds": 10, "runs": 20, "warmup": 3, "tolerance": 1.0}


def model_format(wheels: Sequence[Path], models: Iterable[Path], products: Sequence[str]) -> str:
    """Tells which kind of model is run: by the wheels and models given, or else by what the profile builds."""
    formats = {product: name for name, product in catalogue().runtimes.items()}
    given = {formats[table.product_of(wheel).name] for wheel in wheels}
    given |= {"saved_model" if is_saved_model(model) else "tflite" for model in models}
    if len(given) > 1:
        raise BadInput("compare two tflite_runtime wheels on .tflite files, or two tensorflow wheels on SavedModels")
    return given.pop() if given else next((formats[name] for name in formats if name in products), "tflite")


def measure(sides: tuple[Side, Side], kind: str, host: Host, models: Mapping[str, Path], asked: Request) -> Results:
    """With no models, it times the built-in workloads."""
    request = msgspec.structs.replace(asked, **{k: v for k, v in DEFAULTS.items() if getattr(asked, k) is None})
    assert request.rounds and request.tolerance is not None
    workloads = {name: str(path.absolute()) for name, path in models.items()} or {name: name for name in WORKLOADS}
    results = Results([side.build for side in sides], host.facts, request)
    for threads in request.threads:
        job = {**msgspec.to_builtins(request, enc_hook=str), "threads": threads, "format": kind}
        job = {"inputs": [], "workloads": list(workloads.values()), **job}
        rounds = []
        for number in range(request.rounds):
            log.info("Threads: %d, round %d of %d", threads, number + 1, request.rounds, extra={"progress": True})
            # Taking turns to go first cancels a drift in the machine's speed.
            times = {side.folder: _time(side, job, request) for side in sides[:: -1 if number % 2 else 1]}
            rounds.append([times[side.folder] for side in sides])
        for index, name in enumerate(workloads):
            pairs = [(ours[index], theirs[index]) for ours, theirs in rounds]
            numbers = [(a, b) for a, b in pairs if isinstance(a, float) and isinstance(b, float)]
            errors = [(s, t) for pair in pairs for s, t in zip(sides, pair, strict=True) if isinstance(t, str)]
            if errors:
                results.failures.append(f"{name}: {errors[0][0].build.name} cannot run it: {errors[0][1]}")
                continue
            ours, theirs = (side.folder / f"{index}.npz" for side in sides)
            differing = judging.disagreement(ours, theirs, request.tolerance)
            among = len(workloads) * len(request.threads)
            results.comparisons.append(judging.compare(name, threads, numbers, among=among, disagreement=differing))
            results.failures += judging.complaints(results.comparisons[-1], request.fail_slower)
    return results


def _time(side: Side, job: dict[str, object], request: Request) -> list[float | str]:
    """Gives each workload's best time or error. It starts a new process, since one's memory layout biases it."""
    argv: process.Argv = [*request.pinning, side.python, "-I", data.TEMPLATES / "benchmark/time_wheel.py"]
    try:
        process.run(argv, cwd=side.folder, stdin=json.dumps({**job, "folder": str(side.folder)}).encode())
    except process.CommandFailed as error:
        raise Failure(f"{side.build.name} did not run: {error}") from None
    return msgspec.json.decode((side.folder / "results.json").read_bytes(), type=list[float | str])
