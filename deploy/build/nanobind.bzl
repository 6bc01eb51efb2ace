"""Makes the environment's nanobind into @nanobind, for the stable ABI of Python 3.12 and later.

For an older Python, PLUME_PYTHON_HEADERS names the folder with its Python.h.
"""

_BUILD = """\
cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    hdrs = glob(["nanobind/**/*.h", "python/**/*.h"]),
    textual_hdrs = glob(["nanobind/src/*.cpp"]),
    copts = ["-fno-strict-aliasing"],
    defines = {defines},
    includes = ["nanobind/include", "nanobind/ext/robin_map/include", "python"],
    visibility = ["//visibility:public"],
)
"""

def _nanobind(ctx):
    prefix = ctx.getenv("CONDA_PREFIX")
    headers = ctx.getenv("PLUME_PYTHON_HEADERS")
    ctx.symlink(prefix + "/lib/python3.14/site-packages/nanobind", "nanobind")
    ctx.symlink(headers or prefix + "/include/python3.14", "python")
    ctx.file("BUILD.bazel", _BUILD.format(defines = [] if headers else ["Py_LIMITED_API=0x030C0000"]))

nanobind = repository_rule(implementation = _nanobind, local = True)
