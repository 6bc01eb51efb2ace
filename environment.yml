# The compiler, Bazel and the libraries. ./bazelw creates this environment.
name: plume
channels:
  - conda-forge
dependencies:
  # Build
  - bazel=7.7.1
  - binutils=2.46.1
  - gxx=14.4
  - patchelf=0.17.2
  - pkg-config=0.29.2
  # The oldest glibc that the archive and the wheel run on.
  - sysroot_linux-64=2.28
  # Libraries
  - cairo=1.18
  - cli11=2.6
  - cpp-httplib=0.43.2
  - eigen=5.0.1
  # Only for the text of its licence, which the library's own package lacks.
  - freetype=2.14
  - gemmi=0.7.5
  - hdf5=2.1.0
  - highfive=3.3.0
  - indicators=2.3
  - libabseil=20260107.1
  - libcurl=8
  - libgrpc=1.78.1
  - libhwy=1.4.0
  - libprotobuf=6.33.5
  - miniz=3.1.1
  - nanobind=2.12.0
  - nlohmann_json=3.12
  - openssl=3
  - prometheus-cpp=1.3.0
  - pugixml=1.15
  - python=3.14
  - zlib=1.3
  # Tests and benchmarks
  - benchmark=1.9.5
  - gmock=1.17.0
  - gtest=1.17.0
  - onednn=3.13.4
