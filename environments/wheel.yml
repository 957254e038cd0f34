# What makes a wheel, and what tries it.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - python-build=1.6
  - scikit-build-core=1.1
  - auditwheel=6.6
  - patchelf
