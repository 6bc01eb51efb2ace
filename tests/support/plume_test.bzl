"""A GoogleTest program from the file of the same name."""

def plume_test(name, deps, size = "small", **kwargs):
    native.cc_test(
        name = name,
        srcs = [name + ".cc"],
        size = size,
        deps = deps + ["//tests/support", "@conda//:gtest_main"],
        **kwargs
    )

def both_transports_test(name, deps):
    """The same, and NAME_http, in which TestService makes its calls over HTTP."""
    plume_test(name, deps)
    native.sh_test(
        name = name + "_http",
        size = "medium",
        srcs = [name],
        data = [name],
        env = {"TRANSPORT": "http"},
    )

def emulated_gpu_test(name, deps, sanitized = None, **kwargs):
    """The same with the emulated GPU.

    Args:
      name: that of the file.
      deps: its libraries.
      sanitized: a filter of the cases to run again with the plug-in under AddressSanitizer.
      **kwargs: for cc_test.
    """
    native.cc_library(
        name = name + "_cases",
        testonly = True,
        srcs = [name + ".cc"],
        deps = deps + ["//tests/support", "//tests/support:emulated_gpu", "@conda//:gtest_main"],
        tags = kwargs.get("tags", []),
        alwayslink = True,
    )
    for build in ["plain"] + (["sanitized"] if sanitized else []):
        emulator = "//tests/cuda/emulator:%s/libcuda.so.1" % build
        plain = build == "plain"
        native.cc_test(
            name = name if plain else name + "_asan",
            size = "medium",
            args = [] if plain else ["--gtest_filter=" + sanitized],
            data = [emulator],
            env = {"EMULATOR": "$(rootpath %s)" % emulator},
            linkopts = [] if plain else ["-fsanitize=address"],
            deps = [name + "_cases"],
            **kwargs
        )
