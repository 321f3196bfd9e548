from tfsmith.errors import Failure
from tfsmith.features.checks import linkage, lite_model
from tfsmith.features.checks.subject import Checks, Subject


def checks(subject: Subject) -> Checks:
    def run() -> str:
        model = lite_model.write(subject.scratch / "model.tflite")
        briefly = ["--num_runs=2", "--min_secs=0", "--warmup_min_secs=0"]
        result = subject.run_on_target(subject.folder / "benchmark_model", f"--graph={model}", *briefly)
        if "Inference timings" not in result.out + result.err:
            raise Failure(f"it printed no timings: {(result.out + result.err)[-300:]}")
        return lite_model.delegate(result.out + result.err)

    return {"times a model": run, **linkage.checks(subject)}
