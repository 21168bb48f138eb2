// Counts keys modulo 16: one shared atomic per group of equal keys, then one global atomic per bin.
extern "C" __global__ void histogram(const unsigned* keys, unsigned long long* counts) {
    __shared__ unsigned bins[16];
    if (threadIdx.x < 16) bins[threadIdx.x] = 0;
    __syncthreads();
    unsigned key = keys[blockIdx.x * blockDim.x + threadIdx.x] % 16;
    unsigned peers = __match_any_sync(~0u, key);
    unsigned earlier = (1u << threadIdx.x % 32) - 1;
    if ((peers & earlier) == 0) atomicAdd(&bins[key], __popc(peers));
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(&counts[threadIdx.x], (unsigned long long)bins[threadIdx.x]);
}
