# The tests of --together run under MPICH. trainmark itself is built without it.
channels:
  - conda-forge
dependencies:
  - mpich=5.0
