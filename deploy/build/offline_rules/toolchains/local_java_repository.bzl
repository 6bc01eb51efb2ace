"""Loaded by Bazel at start-up and never used."""

def local_java_repository(**_kwargs):
    pass
