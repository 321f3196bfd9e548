"""Compute capabilities: their spellings, and which CUDA compiles for them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tfsmith.errors import BadInput
from tfsmith.toolchain.cuda import versions
from tfsmith.toolchain.cuda.catalogue import Support, cuda_catalogue

KIND = "compute-capability"


@dataclass(frozen=True, order=True)
class Capability:
    number: int  # 86 for 8.6
    suffix: str = ""  # `a` for code that runs on this capability alone

    @staticmethod
    def parse(text: str) -> "Capability":
        found = re.fullmatch(r"(?:(\d\d?)\.(\d)|(?:sm_|compute_)?(\d\d?)(\d))(a?)", text.strip(), re.ASCII)
        number = int("".join(filter(None, found.groups()[:4]))) if found else 0
        if not found or number < 30:
            raise BadInput(f"{text!r} is not a compute capability", "Write it as 8.6, 86 or sm_86.", kind=KIND)
        return Capability(number, found[5])

    def __str__(self) -> str:
        return f"{self.number // 10}.{self.number % 10}{self.suffix}"

    @property
    def code(self) -> str:
        return f"{self.number}{self.suffix}"

    @property
    def known(self) -> bool:
        return str(self.number) in cuda_catalogue().capabilities

    @property
    def needs(self) -> Support:
        table = cuda_catalogue().capabilities
        nearest = max(int(name) for name in table if name.isdigit() and int(name) <= self.number)
        return table.get(self.code) or table[str(nearest)]

    def fits(self, cuda: str) -> bool:
        first, last = self.needs.first, self.needs.last or cuda
        return versions.series(first) <= versions.series(cuda) <= versions.series(last)


def parse(texts: Iterable[str]) -> tuple[Capability, ...]:
    return tuple(sorted(set(map(Capability.parse, texts))))


def with_ptx(capabilities: Sequence[Capability]) -> Capability:
    """Gives the newest, which later GPUs can then compile for themselves. They cannot with a suffix."""
    return max(capabilities, key=lambda capability: (not capability.suffix, capability.number))


def spell(capabilities: Sequence[Capability]) -> str:
    """The newest is named twice, since TensorFlow's kernel generator takes `compute_` to mean PTX alone."""
    return ",".join([*(f"sm_{each.code}" for each in capabilities), f"compute_{with_ptx(capabilities).code}"])


def have_machine_code(capabilities: Sequence[Capability], gpu: Capability) -> bool:
    """Machine code serves later GPUs of its own generation too."""
    return any(
        each.number == gpu.number
        or (not each.suffix and each.number < gpu.number and each.number // 10 == gpu.number // 10)
        for each in capabilities
    )


def run_on(capabilities: Sequence[Capability], gpu: Capability) -> bool:
    """PTX serves all later GPUs."""
    ptx = with_ptx(capabilities)
    return have_machine_code(capabilities, gpu) or (not ptx.suffix and ptx.number < gpu.number)


def first_fitting(capabilities: Sequence[Capability], candidates: Sequence[str], on_offer: Iterable[str]) -> str:
    """Gives the first candidate CUDA that compiles for them all. A refusal names what else is on offer."""

    def fitting(cudas: Iterable[str]) -> list[str]:
        return [cuda for cuda in cudas if all(each.fits(cuda) for each in capabilities)]

    found = fitting(candidates)
    if found:
        return found[0]
    limits = "; ".join(
        f"capability {each} needs CUDA {each.needs.first} {f'to {each.needs.last}' if each.needs.last else 'or later'}"
        for each in capabilities
        if not all(map(each.fits, candidates))
    )
    others = ", ".join(fitting(on_offer))
    fix = f"Pass --cuda with one of {others}" if others else "No CUDA at hand does. Use another toolkit or --ref"
    raise BadInput(
        f"CUDA {candidates[0]} cannot compile for every GPU asked for: {limits}",
        f"{fix}, change cuda.capabilities, or pass --cuda none.",
        kind=KIND,
    )
