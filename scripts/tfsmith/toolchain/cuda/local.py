"""For checkouts that compile against a toolkit on this machine."""

from collections.abc import Sequence
from pathlib import Path

from tfsmith.errors import BadInput, Failure
from tfsmith.settings.model import Settings
from tfsmith.toolchain.cuda import capabilities, toolkit, versions
from tfsmith.toolchain.cuda.capabilities import Capability
from tfsmith.toolchain.cuda.catalogue import cuda_catalogue
from tfsmith.toolchain.cuda.libraries import Libraries
from tfsmith.toolchain.cuda.rules import Rules
from tfsmith.toolchain.cuda.toolkit import Part, Toolkit

KIND = "cuda-library-not-found"


def select(wanted: str, needed: Sequence[Capability], settings: Settings, rules: Rules) -> Libraries:
    chosen = choose_toolkit(wanted, needed, settings, rules)
    parts = find_parts(chosen, settings, rules)
    apart = {name: part for name, part in parts.items() if part.version}
    fingerprint = chosen.fingerprint(parts.values())
    bad = [str(p) for p in (chosen.root, *(part.prefix for part in parts.values())) if set(str(p)) & set(", \"'")]
    if bad:
        cause = f"TensorFlow's CUDA rules cannot take the path {bad[0]}"
        raise BadInput(cause, "Move it to one without spaces, commas or quotes.", kind=KIND)
    prefixes = dict.fromkeys([chosen.root, *(part.prefix for part in parts.values() if not part.version)])
    answers = {
        "TF_CUDA_VERSION": ".".join(map(str, versions.series(chosen.version))),
        # Upstream skips a path that does not exist, but looks at the toolkit again when this variable changes.
        "TF_CUDA_PATHS": ",".join([*map(str, prefixes), f"/nonexistent/{fingerprint}"]),
        "TF_NEED_TENSORRT": str(int(settings.cuda.tensorrt)),
    }
    for name, part in apart.items():
        answers[f"TF_{name.upper()}_VERSION"] = part.version.partition(".")[0]
        answers[f"{name.upper()}_INSTALL_PATH"] = str(part.prefix)
    return Libraries(
        chosen.version,
        tools={"cuda-toolkit": fingerprint, **{name.lower(): part.version for name, part in apart.items()}},
        answers=answers,
        # Some releases turn TensorRT on with Clang, asked or not.
        pinned={name: answers[name] for name in ("TF_CUDA_VERSION", "TF_NEED_TENSORRT")},
        flags=cache_flags(fingerprint),
        toolkit=chosen,
    )


def cache_flags(fingerprint: str) -> tuple[str, ...]:
    """Bazel does not know of every file that nvcc reads."""
    return tuple(f"--{scope}=TFSMITH_CUDA={fingerprint}" for scope in ("action_env", "host_action_env"))


def choose_toolkit(wanted: str, needed: Sequence[Capability], settings: Settings, rules: Rules) -> Toolkit:
    installed = toolkit.installed(settings.cuda.paths)
    if not rules.hermetic:  # Upstream's own search does not look under targets/.
        installed = [each for each in installed if (each.root / "include/cuda.h").is_file()]
    on_offer = versions.by_preference((each.version for each in installed), rules.tested)
    candidates = [version for version in on_offer if versions.matches(version, wanted)]
    if not candidates:
        if rules.hermetic:
            cause = f"cuda.paths holds no CUDA {wanted} (only {', '.join(map(str, installed))})"
            raise BadInput(cause, "Add its folder, or unset cuda.paths for Bazel to download it.", kind=KIND)
        release = f"TensorFlow {rules.checkout.version}"
        cause = f"{release} needs a local toolkit, and no CUDA {wanted or 'toolkit'} was found"
        raise Failure(
            f"{cause} (only {', '.join(map(str, installed))})" if installed else cause,
            f"Install CUDA {wanted or rules.tested or 'and cuDNN'} and name its folder in cuda.paths, "
            "build a release that downloads CUDA (2.18 on), or pass --cuda none.",
            kind=KIND,
        )
    version = capabilities.first_fitting(needed, candidates, on_offer)
    return next(each for each in installed if each.version == version)


def find_parts(chosen: Toolkit | None, settings: Settings, rules: Rules) -> dict[str, Part]:
    """With no toolkit, it looks only in cuda.paths, for the libraries that come apart from one."""
    table = cuda_catalogue()
    named = [path for path in settings.cuda.paths if not Toolkit.at(path)]
    unwanted = {
        "TensorRT": not settings.cuda.tensorrt,
        "NCCL": settings.features.nccl is False and not rules.hermetic,  # whose rules fetch it all the same
        "NVSHMEM": not rules.default("NVSHMEM"),
    }
    found, missing = {}, []
    for name, spec in table.parts.items():
        if unwanted.get(name) or not (chosen or spec.macros):
            continue
        prefixes = named
        if chosen:
            system = map(Path, table.search["prefixes"])
            prefixes = [*named, chosen.root, *system] if spec.macros else [chosen.root, *named]
        version = settings.cuda.cudnn if name == "cuDNN" else ""
        part = next(toolkit.parts(name, prefixes, version), None)
        if part:
            found[name] = part
        elif _is_required(name, version, rules):
            others = ", ".join(part.version for part in toolkit.parts(name, prefixes))
            files = f"only {others} is there" if others else f"{spec.header}, lib{spec.library}.so"
            missing.append(f"{f'{name} {version}'.strip()} ({files})")
    if missing:
        raise Failure(
            f"CUDA {chosen} lacks {', '.join(missing)}",
            "Install their development packages, or add the folders that hold them to cuda.paths.",
            kind=KIND,
        )
    return found


def _is_required(name: str, asked_version: str, rules: Rules) -> bool:
    spec = cuda_catalogue().parts[name]
    if rules.hermetic:  # Bazel downloads those that come apart from the toolkit.
        return not spec.macros
    if name == "NCCL":  # Upstream builds its own.
        return False
    return spec.header in rules.text("find_cuda_config.py") or bool(asked_version) or name == "TensorRT"
