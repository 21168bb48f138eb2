// Each block of 256 threads sums its inputs with shuffles and shared memory.
extern "C" __global__ void __launch_bounds__(256) reduce(const double* x, double* sums) {
    __shared__ double partial[8];
    double sum = x[blockIdx.x * 256 + threadIdx.x];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 8) {
        sum = partial[threadIdx.x];
        for (int step = 4; step > 0; step /= 2) sum += __shfl_xor_sync(0xffu, sum, step, 8);
        if (threadIdx.x == 5) sums[blockIdx.x] = sum;
    }
}
