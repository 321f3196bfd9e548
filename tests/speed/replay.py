"""Estimates what `headers` saved in a finished build, by running a random sample of its compiles without it.

Run it in the folder, and with the settings, of that build. It also compares the symbols of the two objects.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from tfsmith import data

FEWEST_IN_A_GROUP = 4
RESAMPLES = 2000


@dataclass
class Compile:
    output: str
    served: bool
    launcher_seconds: float  # for one that was not served, only the attempt
    plain_seconds: float = 0
    differing_symbols: frozenset = frozenset()


def bazel(*arguments):
    return subprocess.check_output([sys.executable, "-m", "tfsmith", "bazel", "--", *arguments], text=True)


def read_groups(journals):
    """Groups the compiles by the folders of costs.toml. Of a compile that ran twice, the later run counts."""
    lines = "".join(path.read_text() for path in journals)
    found = re.findall(r"^(\w+) .*, after ([\d.]+) s of CPU: (\S+)$", lines, re.MULTILINE)
    compiles = {output: Compile(output, outcome == "served", float(seconds)) for outcome, seconds, output in found}
    folders, groups = data.table("costs")["seconds"]["c++"], defaultdict(list)
    for output in sorted(compiles):
        groups[next(folder for folder in folders if folder in output)].append(compiles[output])
    return groups


def draw(groups, count, generator):
    """Takes more from the groups that cost more."""
    seconds = {name: sum(each.launcher_seconds for each in members) for name, members in groups.items()}
    samples = {}
    for name, members in groups.items():
        wanted = max(FEWEST_IN_A_GROUP, round(count * seconds[name] / sum(seconds.values())))
        samples[name] = generator.sample(members, min(wanted, len(members)))
    return samples


def symbols(path):
    listed = subprocess.check_output(["nm", "--extern-only", "--defined-only", "--portability", path], text=True)
    return {" ".join(line.split()[:2]) for line in listed.splitlines()}


def replay(compile, action, root):
    with tempfile.TemporaryDirectory() as folder:
        argv = [*action["arguments"][:-1], f"{folder}/plain.o"]
        argv[argv.index("-MF") + 1] = f"{folder}/plain.d"
        env = {each["key"]: each.get("value", "") for each in action["environmentVariables"]}
        child = subprocess.Popen(argv, cwd=root, env=env, stderr=subprocess.DEVNULL)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0, compile.output
        compile.plain_seconds = usage.ru_utime + usage.ru_stime
        compile.differing_symbols = symbols(f"{folder}/plain.o") ^ symbols(root / compile.output)


def totals(members, sample):
    """Gives a group's seconds with the lever and without. Only the differences from the journal are estimated."""
    known = sum(each.launcher_seconds for each in members)
    unserved = statistics.mean(0 if each.served else each.plain_seconds for each in sample)
    saved = statistics.mean(each.plain_seconds - each.launcher_seconds for each in sample)
    return known + len(members) * unserved, known + len(members) * saved


def ratio(groups, samples):
    levered, plain = zip(*(totals(groups[name], samples[name]) for name in groups), strict=True)
    return sum(levered) / sum(plain)


def report(groups, samples, generator):
    rows = []
    for name, members in groups.items():
        levered, plain = totals(members, samples[name])
        rows.append((name, len(members), len(samples[name]), levered / 3600, plain / 3600, levered / plain))
    print(tabulate(rows, ["Group", "Compiles", "Drawn", "Hours with", "Hours without", "Ratio"], floatfmt=".2f"))
    resampled = sorted(
        ratio(groups, {name: generator.choices(sample, k=len(sample)) for name, sample in samples.items()})
        for _ in range(RESAMPLES)
    )
    low, high = resampled[RESAMPLES // 20], resampled[-RESAMPLES // 20]
    print(f"Ratio {ratio(groups, samples):.3f}; 90% interval {low:.3f} to {high:.3f}")
    drawn = [each for sample in samples.values() for each in sample]
    differing = [each for each in drawn if each.differing_symbols]
    print(f"{len(drawn) - len(differing)} of {len(drawn)} objects define the same external symbols")
    for each in differing:
        print(each.output, *sorted(each.differing_symbols), sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("journals", nargs="+", type=Path, help="the headers.log of each part of the build")
    parser.add_argument("--target", default="//tensorflow/tools/pip_package:wheel")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    query = f'mnemonic("CppCompile", deps({options.target}))'
    listed = json.loads(bazel("aquery", "--output=jsonproto", "--noinclude_artifacts", query))["actions"]
    actions = {action["arguments"][-1]: action for action in listed}
    root = Path(bazel("info", "execution_root").strip())
    groups, generator = read_groups(options.journals), random.Random(options.seed)
    samples = draw(groups, options.count, generator)
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # as many at once as in the build
        drawn = [each for sample in samples.values() for each in sample]
        list(pool.map(lambda each: replay(each, actions[each.output], root), drawn))
    report(groups, samples, generator)


if __name__ == "__main__":
    main()
