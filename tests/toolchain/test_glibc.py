"""Which glibc a build is for."""

import pytest

from tfsmith.errors import BadInput
from tfsmith.planning import loading
from tfsmith.planning.resolve import resolve
from tfsmith.settings.target import Target
from tfsmith.toolchain import glibc


def settings(*changes):
    return loading.for_build([("--set", *change.split("=", 1)) for change in ("profile=lite", *changes)])


@pytest.mark.parametrize(
    ("changes", "floor"),
    [
        ((), ""),
        (("cpu=portable",), "2.28"),
        (("cpu=haswell", "glibc=2.17"), "2.17"),
        (("cpu=portable", "glibc=System"), ""),
        (("cpu=portable", "tools.download=false"), ""),
        (("target=linux-x86_64",), "2.28"),
        (("target=linux-aarch64", "cpu=cortex-a72"), "2.28"),
        (("target=linux-aarch64", "compiler=gcc"), ""),
        (("target=linux-armv7l",), ""),
        (("target=android-arm64-v8a",), ""),
    ],
)
def test_a_build_for_other_machines_gets_a_floor_where_it_can_have_one(in_process, changes, floor):
    assert glibc.floor(settings(*changes)) == floor


@pytest.mark.parametrize(("target", "usual"), [("host", ""), ("linux-aarch64", "2.28")])
def test_each_floor_has_a_folder_of_its_own(target, usual):
    labels = {floor: glibc.label(floor, Target.named(target)) for floor in ("", "2.17", "2.28", "2.34")}
    assert len(set(labels.values())) == 4
    assert labels[usual] == ""


def test_a_file_may_give_it_as_a_number(in_process):
    in_process.settings("glibc = 2.17")
    assert glibc.floor(settings()) == "2.17"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("glibc=2.31",), "Choose one of: 2.17, 2.28, 2.34, system"),
        (("glibc=musl",), "Choose one of: 2.17, 2.28, 2.34, system"),
        (("glibc=2.28", "target=linux-armv7l", "products=tflite"), "(?s)not offered for linux-armv7l.*one of: system"),
        (("glibc=2.28", "compiler=gcc"), "excludes `compiler`"),
        (("glibc=2.28", "system_libs=zlib"), "excludes system_libs"),
        (("glibc=2.28", "tools.download=false"), "excludes tools.download"),
        (("glibc=2.28", "products=wheel"), "does not apply to wheel"),
        (("glibc=2.28", "products=wheel,tflite"), "does not apply to a build of TensorFlow"),
    ],
)
def test_a_floor_that_cannot_be_met_is_refused_before_any_download(in_process, changes, message):
    with pytest.raises(BadInput, match=message):
        resolve(settings("source.path=missing", *changes))
