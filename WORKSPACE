workspace(name = "plume")

load("//deploy/build:conda.bzl", "conda_libraries")

conda_libraries(name = "conda")
