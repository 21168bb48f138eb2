// A call as one would write it by hand: cuRAND's Philox, with the sums in registers.
// Compile it with -DSINGLE for f32, and with -DDATES=252 for the Asian call in place of the European.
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

template <typename Use> __device__ void four_normals(curandStatePhilox4_32_10_t *state, Use use) {
#ifdef SINGLE
    float4 z = curand_normal4(state);
    use(z.x), use(z.y), use(z.z), use(z.w);
#else
    double2 first = curand_normal2_double(state), second = curand_normal2_double(state);
    use(first.x), use(first.y), use(second.x), use(second.y);
#endif
}

extern "C" __global__ void __launch_bounds__(256) job(const Arguments a) {
    curandStatePhilox4_32_10_t state;
    curand_init(a.seed, blockIdx.x * 256 + threadIdx.x, 0, &state);
    const real spot = a.spot, strike = a.strike, drift = a.drift, sigma = a.sigma;
    const real discount = a.discount;
    real sum = 0, squares = 0;
    auto pay = [&](real price) {
        real payoff = discount * fmax(price - strike, real(0));
        sum += payoff;
        squares += payoff * payoff;
    };

#ifdef DATES
    for (unsigned left = a.paths_per_thread; left > 0; left--) {
        real log = 0, total = 0;
        for (int date = 0; date < DATES; date += 4)
            four_normals(&state, [&](real z) { total += exp(log += drift + sigma * z); });
        pay(spot * total * real(1.0 / DATES));
    }
#else
#pragma unroll 1
    for (unsigned left = a.paths_per_thread / 4; left > 0; left--)
        four_normals(&state, [&](real z) { pay(spot * exp(drift + sigma * z)); });
#endif

    double totals[2] = {sum, squares};
    for (int i = 0; i < 2; i++) {
        for (int offset = 16; offset > 0; offset /= 2)
            totals[i] += __shfl_down_sync(0xFFFFFFFF, totals[i], offset);
        if (threadIdx.x % 32 == 0) atomicAdd(&a.sums[i], totals[i]);
    }
}
