// CUDA's own double-precision exponential and logarithm.
extern "C" __global__ void exp_log(const double* x, double* results) {
    results[2 * threadIdx.x] = exp(x[threadIdx.x]);
    results[2 * threadIdx.x + 1] = log(x[threadIdx.x]);
}
