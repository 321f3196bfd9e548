"""Where a program runs: this machine, or a device behind adb."""

import logging
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from tfsmith import digests, home
from tfsmith.adapters import adb, elf, host, process
from tfsmith.commands.benchmark.request import Request
from tfsmith.errors import BadInput, Failure
from tfsmith.settings import target
from tfsmith.settings.target import HOST, HOST_ABI, Target, known

log = logging.getLogger(__name__)


class Host:
    def __init__(self, request: Request) -> None:
        allowed = os.sched_getaffinity(0)
        missing = set(request.cpus) - allowed  # taskset would make do with the rest
        if missing:
            raise BadInput(f"--cpus: there is no CPU {min(missing)} to use here, only {sorted(allowed)}")
        cores = len(request.cpus) or host.cores()
        if max(request.threads) > cores:
            log.warning("more threads than cores (%d): they spin while they wait, so this can be very slow", cores)
        cpu = host.cpu().get("model name", host.ARCH)
        self.facts = {"cpu": cpu, "cores": f"{host.cores()} cores", "system": platform.platform()}

    def place(self, file: Path) -> str:
        return str(file.absolute())

    def target_for(self, asked: str) -> str:
        if Target.named(asked).foreign:
            raise BadInput(f"this machine cannot time a program for {asked}", "Name a device with --device.")
        return asked

    def install(self, program: Path, variables: Sequence[str]) -> list[str]:
        """Returns the command that starts it."""
        # A process inherits the peak memory of the one that forked it, and ours would hide the program's.
        return ["env", *variables, "timeout", "--foreground", "0", self.place(program)]

    def run(self, argv: Sequence[str]) -> process.Result:
        return process.attempt(argv)


class Device:
    def __init__(self, serial: str) -> None:
        self.serial = serial
        android = self.run(["getprop", "ro.product.cpu.abilist"]).out.strip()
        arch = self._ask("uname", "-m")
        self.abis = [f"android-{abi}" for abi in android.split(",")] if android else [f"linux-{arch}"]
        temporary = "/data/local/tmp" if android else self._ask("sh", "-c", 'echo "${TMPDIR:-/tmp}"')
        self.folder = PurePosixPath(temporary, "tfsmith-benchmark")
        self.facts = {"device": serial, "abi": self.abis[0], "system": self._ask("uname", "-sr")}
        self.placed: dict[Path, str] = {}

    def _ask(self, *argv: str) -> str:
        result = self.run(argv)
        if result.code:
            raise process.CommandFailed(f"{argv[0]} on {self.serial}", result)
        return result.out.strip()

    def require_abi(self, abi: str) -> None:
        if abi not in self.abis:
            raise Failure(
                f"wrong ABI: {self.serial} runs {', '.join(self.abis)}, but the program is for {abi}",
                "Without --program and --target, one is built for the device.",
            )

    def target_for(self, asked: str) -> str:
        """Says what to build for. This machine's own build serves only a device that has all of its CPU's features."""
        if asked != HOST:
            self.require_abi(asked)
            return asked
        if HOST_ABI in self.abis and host.cpu_features() <= host.cpu_features(self._ask("cat", "/proc/cpuinfo")):
            return HOST
        for abi in self.abis:
            if abi in known() and Target.named(abi).buildable:
                return abi
        fix = "Name a program that was built for the device with --program."
        raise Failure(f"wrong ABI: {self.serial} runs {', '.join(self.abis)}, which tfsmith cannot build for", fix)

    def place(self, file: Path) -> str:
        if file not in self.placed:
            # Files of one folder stay together, and namesakes from other folders apart.
            remote = str(self.folder / digests.of_value(os.fsencode(file.absolute().parent))[:12] / file.name)
            if file.exists() and digests.of_file(file) not in self.run(["sha256sum", remote]).out:
                log.info("Pushing %s", file.name)
                adb.push(self.serial, file.resolve(), remote)
            self.placed[file] = remote
        return self.placed[file]

    def install(self, program: Path, variables: Sequence[str]) -> list[str]:
        self.require_abi(abi_of(program))
        for library in sorted(filter(Path.is_file, program.parent.glob("lib*.so*"))):
            self.place(library)
        remote = self.place(program)
        self._ask("chmod", "755", remote)
        return ["env", f"LD_LIBRARY_PATH={PurePosixPath(remote).parent}", *variables, remote]

    def run(self, argv: Sequence[str]) -> process.Result:
        return adb.shell(self.serial, argv)


@contextmanager
def device(wanted: str, *, keep: bool) -> Iterator[Device]:
    serial = adb.choose(wanted)
    with home.lock(home.fact_file("device", serial)):  # two runs would slow each other, and share files
        found = Device(serial)
        try:
            yield found
        finally:
            if not keep:
                with suppress(adb.Lost):
                    found.run(["rm", "-rf", str(found.folder)])


def abi_of(program: Path) -> str:
    machine, android = elf.machine(program)
    return target.abi_of(machine, android=android)
