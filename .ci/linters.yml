# Kept apart from environment.yml so that users need not download them.
name: plume-linters
channels:
  - conda-forge
dependencies:
  - biome=2.4.10
  - buf=1.66.0
  - buildifier=8.5.1
  - clang-22=22.1.0
  - clang-format=22.1.0
  - clang-tools=22.1.0
  - grpcurl=1.9.3
  - h5py=3
  - kustomize=5.8.1
  - numpy=2
  - python=3.12
  - ruff=0.9.10
  - shellcheck=0.11.0
