workspace(name = "plume")

load("//deploy/build:conda.bzl", "conda_libraries")
load("//deploy/build:nanobind.bzl", "nanobind")

conda_libraries(name = "conda")

nanobind(name = "nanobind")
