"""Makes the libraries of the active conda environment into Bazel targets, such as @conda//:grpc."""

# Target name -> pkg-config packages. The environment's compiler finds the headers by itself.
_PACKAGES = {
    "abseil": [
        "absl_check",
        "absl_cleanup",
        "absl_cord",
        "absl_crc32c",
        "absl_flat_hash_map",
        "absl_flat_hash_set",
        "absl_log",
        "absl_log_globals",
        "absl_log_initialize",
        "absl_statusor",
        "absl_str_format",
        "absl_strings",
        "absl_synchronization",
        "absl_time",
    ],
    "curl": ["libcurl"],
    "grpc": ["grpc++", "protobuf"],
    "gtest": ["gmock"],
    "gtest_main": ["gmock_main"],
    "highfive": ["hdf5"],
    "highway": ["libhwy"],
    "openssl": ["libcrypto"],
    "tls": ["openssl"],
    "zlib": ["zlib"],
}

# Target name -> linker flags, for libraries that are headers only or lack a usable pkg-config file.
_LINKER_FLAGS = {
    "benchmark": ["-lbenchmark"],
    "cairo": ["-lcairo", "-lfontconfig"],
    "cli11": [],
    "gemmi": ["-lgemmi_cpp"],
    "grpc_reflection": ["-lgrpc++_reflection"],
    "httplib": [],
    "indicators": [],
    "json": [],
    "onednn": ["-ldnnl"],
    "prometheus": ["-lprometheus-cpp-pull", "-lprometheus-cpp-core"],
    "utf8": ["-lutf8_validity"],
    "xml": ["-lpugixml"],
    "zip": ["-lminiz"],
}

# Keeps gRPC and Protobuf out of core.
_VISIBILITY = {"grpc": "@plume//:rpc_users", "grpc_reflection": "@plume//:rpc_users"}

_TOOLS = ["grpc_cpp_plugin", "openssl", "patchelf", "protoc"]

_BUILD_HEAD = """\
package(default_visibility = ["//visibility:public"])

exports_files({tools})

cc_library(name = "eigen", hdrs = glob(["eigen3/Eigen/**"]), includes = ["eigen3"])
"""

def _conda_libraries(ctx):
    prefix = ctx.getenv("CONDA_PREFIX", "")
    if not prefix or not ctx.path(prefix + "/include/hwy/highway.h").exists:
        fail("Plume builds in the conda environment of environment.yml, which is not active. " +
             "Use ./bazelw in place of bazel: it creates the environment and runs Bazel in it.")

    flags = dict(_LINKER_FLAGS)
    for name, packages in _PACKAGES.items():
        found = ctx.execute(
            [prefix + "/bin/pkg-config", "--libs"] + packages,
            environment = {"PKG_CONFIG_PATH": prefix + "/lib/pkgconfig"},
        )
        if found.return_code != 0:
            fail("%s lacks a library. Use ./bazelw in place of bazel.\n%s" % (prefix, found.stderr))
        flags[name] = [flag for flag in found.stdout.strip().split(" ") if flag]

    ctx.symlink(prefix + "/include/eigen3", "eigen3")
    for tool in _TOOLS:
        ctx.symlink(prefix + "/bin/" + tool, "bin/" + tool)
    ctx.file("BUILD.bazel", _BUILD_HEAD.format(tools = ["bin/" + tool for tool in _TOOLS]) + "".join([
        "cc_library(name = %r, linkopts = %r, visibility = [%r])\n" %
        (name, linkopts, _VISIBILITY.get(name, "//visibility:public"))
        for name, linkopts in flags.items()
    ]))

conda_libraries = repository_rule(implementation = _conda_libraries, local = True)
