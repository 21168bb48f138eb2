// Each thread walks its own Collatz orbit, tallying residues in a local array, then the warp rejoins.
extern "C" __global__ void collatz(unsigned* results) {
    unsigned tally[8] = {};
    unsigned steps = 0;
    for (unsigned n = threadIdx.x + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) {
        tally[n % 8]++;
        steps++;
    }
    unsigned* out = results + 3 * threadIdx.x;
    out[0] = steps;
    out[1] = tally[threadIdx.x % 8];
    out[2] = __shfl_sync(~0u, steps, 26);
}
