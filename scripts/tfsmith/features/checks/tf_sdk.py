from pathlib import Path

from tfsmith import data
from tfsmith.features.checks import consumers, linkage, tf_wheel
from tfsmith.features.checks.subject import Checks, Subject, expect

_PROGRAMS = {"saved_model.cc": "tensorflow_cc", "client_session.cc": "tensorflow_cc", "c_api.c": "tensorflow"}


def checks(subject: Subject) -> Checks:
    def run(program: Path) -> str:
        expect(subject.run(program, data.TEMPLATES / tf_wheel.PROGRAMS / "model").out, tf_wheel.SQUARE)
        return ""

    def headers() -> str:
        include, public = subject.folder / "include", data.table("products")["cc"]["headers"]
        lacking = [name for name in public if not (include / name).is_file()]
        source = subject.new_folder() / "headers.cc"
        source.write_text("".join(f'#include "{name}"\n' for name in public if name not in lacking))
        subject.run(
            *subject.compiler().driver(cxx=True), "-std=c++17", "-M", f"-I{include}", source, **subject.compiler().env
        )
        return f"{len(public) - len(lacking)} of {len(public)}" + f"; it lacks {', '.join(lacking)}" * bool(lacking)

    return {
        **consumers.checks(subject, tf_wheel.PROGRAMS, _PROGRAMS, run),
        "its public headers find all that they include": headers,
        **linkage.checks(subject),
    }
