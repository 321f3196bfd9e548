"""Stand-ins for adb and for the NDK. The NDK has the layout that Bazel's own rule reads, and this machine's GCC."""

import json

from tests.support import script

# The device's folder becomes the test's own, and this machine's loader stands for Android's.
ADB = r"""
[ "$1" = devices ] && { printf "List of devices attached\n$DEVICES\n"; exit; }
loader=${LOADER:-/usr/bin/ld.so}
last=$(printf %s "$5" | sed "s|/data/local/tmp/tfsmith|$TMPDIR/tfsmith|g; s|[^ ]*/benchmark_model --|$loader &|")
[ "$3" = push ] && exec install -D -m 644 "$4" "$last"
case "$5" in *--graph=*unplug*) echo "error: closed" >&2; exit 1;; esac
exec sh -c "$last"
"""
# -MMD leaves out the system's headers, which a real NDK would not read.
_CLANG = """
for word; do
  shift
  [ "$skip" ] && skip= && continue
  case $word in
    -target | -gcc-toolchain) skip=1 ;;
    --target=* | --sysroot=* | -isystem*ndk* | -Wno-* | -fno-addrsig | -no-canonical-prefixes) ;;
    -MD) set -- "$@" -MMD ;;
    @*) set -- "$@" $(grep -v 'ndk\\|-target\\|-gcc-toolchain\\|linux-android\\|canonical' "${word#@}") ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec gcc "$@" -Wl,--dynamic-linker=/system/bin/linker64 -lstdc++
"""
_TOOLCHAINS = {
    "aarch64-linux-android-4.9": ("aarch64-linux-android", "arm64", "arm64-v8a"),
    "arm-linux-androideabi-4.9": ("arm-linux-androideabi", "arm", "armeabi-v7a"),
    "x86-4.9": ("i686-linux-android", "x86", "x86"),
    "x86_64-4.9": ("x86_64-linux-android", "x86_64", "x86_64"),
}


def make_ndk(folder, revision="21.4.7075529"):
    def made(name):
        (folder / name).mkdir(parents=True, exist_ok=True)
        return folder / name

    (made("meta") / "platforms.json").write_text(json.dumps({"min": 16, "max": 30, "aliases": {"20": 19}}))
    (folder / "source.properties").write_text(f"Pkg.Desc = Android NDK\nPkg.Revision = {revision}\n")
    made("toolchains/llvm/prebuilt/linux-x86_64/lib64/clang/9.0.9/include")
    script(folder / "toolchains/llvm/prebuilt/linux-x86_64/bin/clang", _CLANG)
    for name, (triplet, arch, abi) in _TOOLCHAINS.items():
        script(made(f"toolchains/{name}/prebuilt/linux-x86_64/bin") / f"{triplet}-ar", 'exec ar "$@"')
        made(f"platforms/android-21/arch-{arch}")
        made(f"sources/cxx-stl/llvm-libc++/libs/{abi}")
    return folder


def make_android(phone, abis):
    script(phone.root / "bin/getprop", f"echo {abis}")
