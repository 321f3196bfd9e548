"""Decides the oldest glibc that a build must run on, which is called its floor."""

from tfsmith.errors import BadInput
from tfsmith.settings.model import Settings
from tfsmith.settings.target import HOST, Target

DEFAULT = "2.28"
SYSTEM = "system"


def floor(settings: Settings) -> str:
    """Gives no floor where the build takes the C and C++ libraries of an installed compiler."""
    target, objection = Target.named(settings.target), _objection(settings)
    if settings.glibc == SYSTEM:
        return ""
    if settings.glibc == "auto":
        for_other_machines = settings.cpu == "portable" or target.name != HOST
        return DEFAULT if for_other_machines and target.glibcs and not objection else ""
    if settings.glibc not in target.glibcs:
        offered = ", ".join([*target.glibcs, SYSTEM])
        raise BadInput(f"glibc = {settings.glibc} is not offered for {target.abi}", f"Choose one of: {offered}.")
    if objection:
        raise BadInput(f"glibc = {settings.glibc} excludes {objection}", f"Unset that, or set glibc = {SYSTEM}.")
    return settings.glibc


def _objection(settings: Settings) -> str:
    conflicts = {
        "`compiler`, since it brings its own": settings.compiler != "auto",
        "tools.download = false, since it downloads a sysroot": not settings.tools.download,
        "system_libs, which were built for this machine's glibc": settings.system_libs,
        "wheel.system_python, whose headers are for this machine": settings.wheel.system_python,
        "remote.executor, whose workers lack its compiler": settings.remote.executor,
    }
    return next((name for name, is_set in conflicts.items() if is_set), "")


def label(chosen: str, target: Target) -> str:
    """Ends the name of a build's folder, so that one floor's artifacts do not replace another's."""
    usual = DEFAULT if target.name != HOST and target.glibcs else ""
    if chosen == usual:
        return ""
    return f"-glibc{chosen}" if chosen else f"-glibc-{SYSTEM}"
