from pathlib import Path

from tfsmith.adapters.process import CommandFailed
from tfsmith.errors import Failure
from tfsmith.features.checks import consumers, linkage, lite_model
from tfsmith.features.checks.subject import Checks, NotRunnable, Subject

_NEEDS_REAL_INPUT = 77  # as in any_input.h


def checks(subject: Subject) -> Checks:
    model = lite_model.write(subject.scratch / "model.tflite")

    def run_ours(program: Path) -> str:
        result = subject.run_on_target(program, model)
        return lite_model.judge(result.out, result.err)

    def run_the_users(program: Path) -> str:
        models, unsure = [Path(name) for name in (subject.made.models if subject.made else ())], []
        for path in models:
            try:
                subject.run_on_target(program, path) if path.is_file() else unsure.append(f"{path} is gone")
            except CommandFailed as failure:
                if failure.result.code != _NEEDS_REAL_INPUT:
                    raise Failure(f"{path.name}: {failure}") from None
                unsure.append(f"{path.name} loads, but needs real input to run")
        if unsure or not models:
            raise NotRunnable("; ".join(unsure) or "the operators came from a list, so there is no model to run")
        return ", ".join(path.name for path in models)

    # A selective library may lack the operator of our own model.
    name, run = ("any_model", run_the_users) if subject.made and subject.made.operators else ("run_model", run_ours)
    programs = dict.fromkeys((f"{name}.cc", f"{name}.c"), "tensorflow-lite")
    return {**consumers.checks(subject, "lite-checks", programs, run), **linkage.checks(subject)}
