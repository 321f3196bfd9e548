"""The checkout has the targets, and is what its pins say."""

import itertools
import re
from collections.abc import Iterator

from tfsmith.features.configure.build import Build
from tfsmith.features.doctor.problem import Problem
from tfsmith.features.sync.source import edited_file


def problems(build: Build) -> Iterator[Problem]:
    checkout = build.checkout
    if build.source.managed and (path := edited_file(checkout.root)):
        fix = f"To keep the edits, move {checkout.root} elsewhere and pass it as --source. Else delete it."
        yield Problem("error", "source", f"{path} was edited, but a managed copy must match its pins", fix)
    labels = (product.targets or build.targets(product) for product in build.products)  # upstream's, not a selection's
    for label in dict.fromkeys(itertools.chain(*labels)):
        package, name = label.removeprefix("//").split(":")
        text = checkout.text(f"{package}/BUILD") or checkout.text(f"{package}/BUILD.bazel")
        # Macros make libNAME.so from NAME, and could make anything else: only a missing package is sure.
        if re.sub(r"^lib|\.so$", "", name) not in text:
            cause = f"TensorFlow {checkout.version} {'seems to have' if text else 'has'} no target {label}"
            yield Problem("warning" if text else "error", "no-such-target", cause, "Choose other products or --ref.")
