# The tools and headers of every build. linux.yml or windows*.yml add the compiler and libraries.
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
