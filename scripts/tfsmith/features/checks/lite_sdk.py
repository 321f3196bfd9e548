from pathlib import Path

from tfsmith.features.checks import consumers, linkage, lite_model
from tfsmith.features.checks.subject import Checks, Subject


def checks(subject: Subject) -> Checks:
    model = lite_model.write(subject.scratch / "model.tflite")

    def run(program: Path) -> str:
        result = subject.run_on_target(program, model)
        return lite_model.judge(result.out, result.err)

    programs = dict.fromkeys(("run_model.cc", "run_model.c"), "tensorflow-lite")
    return {
        **consumers.checks(subject, "lite-checks", programs, run),
        **linkage.checks(subject),
    }
