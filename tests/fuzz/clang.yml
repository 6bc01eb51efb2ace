name: plume-fuzz
channels:
  - conda-forge
dependencies:
  - clang-22=22.1.0
  - compiler-rt=22.1.0
