"""Loaded by Bazel at start-up and never used."""

JDK_BUILD_TEMPLATE = ""
