// This is the one file that nvcc or NVRTC compiles, into the fatbin that the executable embeds.
#include "kernels/cuda/kernels.cuh"
