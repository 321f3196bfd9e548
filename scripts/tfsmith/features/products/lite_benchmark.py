"""TensorFlow Lite's benchmark_model."""

from pathlib import Path

from tfsmith.features.configure.build import Build
from tfsmith.features.products import files
from tfsmith.features.products.catalogue import Product
from tfsmith.plan.model import Step
from tfsmith.plan.workspace import Workspace


def steps(build: Build, product: Product, workspace: Workspace, folder: Path) -> list[Step]:
    return [files.copy_step(files.output(workspace, product.targets[0]), folder, 0o755)]
