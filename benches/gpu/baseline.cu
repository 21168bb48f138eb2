// The European call as one would write it by hand: cuRAND's Philox, with the sums in registers.
// Compile it with -DSINGLE for f32.
#include <curand_kernel.h>

#ifdef SINGLE
typedef float real;
#else
typedef double real;
#endif

struct Arguments {
    double *sums; // The payoffs' sum, then that of their squares. Both start as zero.
    unsigned long long seed, paths_per_thread;
    double spot, strike, drift, sigma, discount;
};

extern "C" __global__ void __launch_bounds__(256) job(const Arguments a) {
    curandStatePhilox4_32_10_t state;
    curand_init(a.seed, blockIdx.x * 256 + threadIdx.x, 0, &state);
    const real spot = a.spot, strike = a.strike, drift = a.drift, sigma = a.sigma;
    const real discount = a.discount;
    real sum = 0, squares = 0;
    auto path = [&](real z) {
        real payoff = discount * fmax(spot * exp(drift + sigma * z) - strike, real(0));
        sum += payoff;
        squares += payoff * payoff;
    };

#pragma unroll 1
    for (unsigned left = a.paths_per_thread / 4; left > 0; left--) {
#ifdef SINGLE
        float4 z = curand_normal4(&state);
        path(z.x), path(z.y), path(z.z), path(z.w);
#else
        double2 first = curand_normal2_double(&state), second = curand_normal2_double(&state);
        path(first.x), path(first.y), path(second.x), path(second.y);
#endif
    }

    double totals[2] = {sum, squares};
    for (int i = 0; i < 2; i++) {
        for (int offset = 16; offset > 0; offset /= 2)
            totals[i] += __shfl_down_sync(0xFFFFFFFF, totals[i], offset);
        if (threadIdx.x % 32 == 0) atomicAdd(&a.sums[i], totals[i]);
    }
}
