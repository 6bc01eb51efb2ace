# For a machine that has no nvcc of its own.
name: plume-cuda
channels:
  - conda-forge
dependencies:
  - cuda-nvcc=12.9
  - cuda-cudart-static=12.9
  - cuda-version=12.9
  - gxx_linux-64=14
  - libcublas-dev=12.9
