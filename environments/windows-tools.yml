# What a build on Windows itself needs beside windows.yml and windows-compiler.yml: the tools and
# the headers of common.yml, in the same versions.
channels:
  - conda-forge
dependencies:
  - cmake=4.4.4
  - ninja=1.13.2
  - fmt=12.2
  - nlohmann_json=3.12
  - cli11=2.7.2
  - libhwy=1.4
  - libboost-headers=1.91
