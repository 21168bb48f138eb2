// y = a x + y, rounded once, over a grid-stride loop.
extern "C" __global__ void saxpy(const float* __restrict__ x, float* y, unsigned n, float a) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        y[i] = fmaf(a, x[i], y[i]);
    }
}
