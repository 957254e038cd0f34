# The tests of --together run under Open MPI. trainmark itself is built without it.
channels:
  - conda-forge
dependencies:
  - openmpi=5.0
