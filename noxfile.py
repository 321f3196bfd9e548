import logging
import sys

import nox
from nox.command import CommandFailed

from tfsmith.tasks.command import INTERRUPTED
from tfsmith.tasks.matrix import cells
from tfsmith.tasks.program import main

nox.options.sessions = ["tests", "lint", "types"]
nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
STOP_SECONDS = 40  # for Bazel to end its compilers after Ctrl-C

# Sessions must exist before Nox hands out posargs, and those can change the matrix.
CELLS = cells(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])


def _build(arguments: list[str]) -> None:
    """In this process, since starting another would take longer than a build with nothing to do."""
    logging.getLogger().setLevel(logging.WARNING)  # Nox would show every library's debug lines
    logging.getLogger("nox").setLevel(logging.INFO)
    try:
        main(["tfsmith", "build", *arguments], typed="inv")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            raise KeyboardInterrupt from None
        if stop.code:
            raise CommandFailed from None


def _add_cell(cell: str) -> None:
    # A name of its own, since a parameter's brackets would need quoting in a shell.
    @nox.session(name=f"wheel-{cell}", venv_backend="none")
    def one_cell(session: nox.Session) -> None:
        """Build one cell of the matrix."""
        _build(CELLS[cell])


for _cell in CELLS:
    _add_cell(_cell)


@nox.session(venv_backend="none", requires=[f"wheel-{cell}" for cell in CELLS])
def wheel(session: nox.Session) -> None:
    """Build every Python x CUDA cell of the settings. Flags for `build` go after `--`."""
    if not CELLS:
        _build(session.posargs)  # which says what is wrong with the settings


def _pytest(session: nox.Session, *arguments: str) -> None:
    # uv compiles nothing by itself and Invoke writes no bytecode, so each command would compile its libraries again.
    session.install("--editable", ".[nox,test]", env={"UV_COMPILE_BYTECODE": "1"})
    # By module: in a copied or moved clone, the environment's scripts still name the first one's Python.
    session.run("python", "-m", "pytest", *arguments, *session.posargs, interrupt_timeout=STOP_SECONDS)


@nox.session
def tests(session: nox.Session) -> None:
    """Real git and real Bazel on small workspaces."""
    # The tests of one file share their builds. A third worker uses the time that the others spend waiting.
    _pytest(session, "--numprocesses=3", "--dist=loadfile")


@nox.session
def e2e(session: nox.Session) -> None:
    """Build real TensorFlow Lite, and check tfsmith against published wheels."""
    _pytest(session, "-m", "e2e", "--durations=8")


@nox.session
def cross(session: nox.Session) -> None:
    """Build real TensorFlow Lite for an old glibc and for Arm, and run its own tests."""
    _pytest(session, "-m", "cross")


@nox.session
def speed(session: nox.Session) -> None:
    """Time tfsmith beside hand-written Bazel. See docs/speed.md for its options."""
    session.install("--editable", ".[nox,test]")
    session.run("python", "-m", "compileall", "-q", "scripts/tfsmith")
    module = "selective" if "--selective" in session.posargs else "measure"
    session.run("python", "-m", f"tests.speed.{module}", *session.posargs, interrupt_timeout=STOP_SECONDS)


@nox.session
def remote(session: nox.Session) -> None:
    """Build a small workspace and real TensorFlow Lite on BuildGrid and buildbox."""
    _pytest(session, "-m", "remote")


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff's checks and formatting, and the order of the layers."""
    session.install("--editable", ".[lint]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the source."""
    session.install("--editable", ".[nox,types]")
    session.run("python", "-m", "mypy")
