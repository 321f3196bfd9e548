"""A GCC or Clang that Bazel does not detect by itself, with the flags that its detection would choose."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

_TOOLS = "ar cpp dwp gcov ld llvm-cov nm objcopy objdump strip".split(" ")

def toolchain(cpu, family, driver, include_folders, driver_flags = [], files = [], tools = {}, gold = False):
    """Defines :toolchain, for --crosstool_top. `tools` holds those that are not the ones in /usr/bin."""
    common = driver_flags + (["-no-canonical-prefixes"] if family == "clang" else ["-fno-canonical-system-headers"])
    native.filegroup(name = "none")
    native.filegroup(name = "files", srcs = files)
    native.cc_toolchain_suite(name = "toolchain", toolchains = {cpu: ":" + family}, visibility = ["//visibility:public"])
    native.cc_toolchain(
        name = family,
        all_files = ":files",
        compiler_files = ":files",
        dwp_files = ":none",
        linker_files = ":files",
        objcopy_files = ":none",
        strip_files = ":none",
        toolchain_config = ":config",
    )
    cc_toolchain_config(
        name = "config",
        abi_libc_version = "local",
        abi_version = "local",
        compile_flags = ["-fstack-protector", "-Wall", "-fno-omit-frame-pointer"],
        compiler = family,
        cpu = cpu,
        cxx_builtin_include_directories = include_folders,
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = common + (["-fuse-ld=gold"] if gold else []) + ["-Wl,-no-as-needed", "-Wl,-z,relro,-z,now"],
        link_libs = ["-lstdc++", "-lm"],
        opt_compile_flags = ["-g0", "-O2", "-D_FORTIFY_SOURCE=1", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
        opt_link_flags = ["-Wl,--gc-sections"],
        supports_start_end_lib = gold,
        target_libc = "local",
        target_system_name = "local",
        tool_paths = {tool: "/usr/bin/" + tool for tool in _TOOLS} | tools | {"gcc": driver},
        toolchain_identifier = "tfsmith-" + family,
        unfiltered_compile_flags = common + ["-Wno-builtin-macro-redefined"] +
                                   ['-D__%s__="redacted"' % name for name in ["DATE", "TIMESTAMP", "TIME"]],
    )
