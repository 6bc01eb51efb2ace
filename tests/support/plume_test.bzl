"""A GoogleTest program from the file of the same name."""

def plume_test(name, deps, size = "small", **kwargs):
    native.cc_test(
        name = name,
        srcs = [name + ".cc"],
        size = size,
        deps = deps + ["//tests/support", "@conda//:gtest_main"],
        **kwargs
    )
