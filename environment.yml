# Everything that builds cavity, without root: see docs/install.md.
name: cavity
channels:
  - conda-forge
  - nodefaults
dependencies:
  - benchmark
  - cadical
  - cli11
  - cmake>=3.25
  - cxx-compiler
  - eigen
  - fmt
  - gmock
  - gtest
  - libboost-devel
  - libhwy
  - make
  - metis
  - ninja
  - nlohmann_json
  - pip
  - pugixml
  - python>=3.11
  - tbb-devel
  - zlib
