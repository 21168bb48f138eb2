/* oneMKL VSL + OpenMP. Environment:
 *   BRNG    ars5 (default), philox, sfmt, mt2203, mt19937, mcg59; European only: sobol, niederreiter
 *   METHOD  icdf (default) or bm2
 *   EXP     vsl (default): v?RngLognormal; ha, la, ep: v?RngGaussian, then vm?Exp at that accuracy
 *   BLOCK   bytes of numbers per call (default 32768) */
#include "harness.h"
#include <mkl.h>
#include <omp.h>

#define OK(call) do { if (call) { fputs("error: " #call "\n", stderr); exit(1); } } while (0)
static int brng, quasi, icdf, mode, bytes;

/* Thread t's stream; `skip` is the number of variates that earlier threads draw. */
static VSLStreamStatePtr stream(int t, long skip) {
    VSLStreamStatePtr s;
    OK(quasi && (asian || !icdf)); /* these combinations give wrong prices */
    OK(vslNewStream(&s, brng + (brng == VSL_BRNG_MT2203 ? t : 0), quasi ? 1 : 777));
    if (t && brng != VSL_BRNG_MT2203) OK(vslSkipAheadStream(s, quasi ? skip : 4 * skip));
    return s;
}

#define EUROPEAN(real, p)                                                                      \
    static Sums european_##p(VSLStreamStatePtr s, real *v, long n) {                           \
        const real a = DRIFT(EXPIRY), b = SIGMA(EXPIRY), disc = DISCOUNT;                      \
        const real scale = mode ? SPOT : 1, strike = STRIKE;                                   \
        Sums r = {0, 0};                                                                       \
        for (int m = bytes / sizeof(real); n > 0; n -= m) {                                    \
            if (n < m) m = n;                                                                  \
            if (mode) {                                                                        \
                OK(v##p##RngGaussian(icdf ? VSL_RNG_METHOD_GAUSSIAN_ICDF                       \
                                          : VSL_RNG_METHOD_GAUSSIAN_BOXMULLER2, s, m, v, a, b)); \
                vm##p##Exp(m, v, v, mode | VML_ERRMODE_IGNORE);                                \
            } else {                                                                           \
                OK(v##p##RngLognormal(icdf ? VSL_RNG_METHOD_LOGNORMAL_ICDF                     \
                                           : VSL_RNG_METHOD_LOGNORMAL_BOXMULLER2, s, m, v, a, b, 0, SPOT)); \
            }                                                                                  \
            real sum = 0, sq = 0; /* one block's worth, then into f64 */                       \
            _Pragma("omp simd reduction(+:sum,sq)")                                            \
            for (int i = 0; i < m; i++) {                                                      \
                real x = scale * v[i] - strike;                                                \
                x = disc * (x > 0 ? x : 0);                                                    \
                sum += x, sq += x * x;                                                         \
            }                                                                                  \
            r.sum += sum, r.sq += sq;                                                          \
        }                                                                                      \
        return r;                                                                              \
    }
EUROPEAN(double, d)
EUROPEAN(float, s)

/* Eight paths side by side, so that the running products fill one vector. */
static Sums asian_d(VSLStreamStatePtr s, double *v, long n) {
    enum { W = 8 };
    const double a = DRIFT(EXPIRY / STEPS), b = SIGMA(EXPIRY / STEPS);
    Sums r = {0, 0};
    for (; n > 0; n -= W) {
        if (mode) {
            OK(vdRngGaussian(icdf ? VSL_RNG_METHOD_GAUSSIAN_ICDF : VSL_RNG_METHOD_GAUSSIAN_BOXMULLER2,
                             s, W * STEPS, v, a, b));
            vmdExp(W * STEPS, v, v, mode | VML_ERRMODE_IGNORE);
        } else {
            OK(vdRngLognormal(icdf ? VSL_RNG_METHOD_LOGNORMAL_ICDF : VSL_RNG_METHOD_LOGNORMAL_BOXMULLER2,
                              s, W * STEPS, v, a, b, 0, 1));
        }
        typedef double Row __attribute__((vector_size(8 * W)));
        Row total = {0}, price = total + SPOT;
        for (int k = 0; k < STEPS; k++) total += price *= ((Row *)v)[k];
        for (int i = 0; i < W && i < n; i++) {
            double x = DISCOUNT * fmax(total[i] / STEPS - STRIKE, 0);
            r.sum += x, r.sq += x * x;
        }
    }
    return r;
}

static Sums run(long n) {
    double sum = 0, sq = 0;
#pragma omp parallel num_threads(threads) reduction(+ : sum, sq)
    {
        int t = omp_get_thread_num();
        long from = n * t / threads, m = n * (t + 1) / threads - from;
        VSLStreamStatePtr s = stream(t, from * (asian ? STEPS : 1));
        void *v = mkl_malloc(bytes + 64 * STEPS, 64);
        Sums r = asian ? asian_d(s, v, m) : f32 ? european_s(s, v, m) : european_d(s, v, m);
        sum += r.sum, sq += r.sq;
        mkl_free(v), vslDeleteStream(&s);
    }
    return (Sums){sum, sq};
}

static const char *env(const char *name, const char *otherwise) { return getenv(name) ?: otherwise; }

static int lookup(const char *name) {
    static const struct { const char *name; int value; } table[] = {
        {"sfmt", VSL_BRNG_SFMT19937}, {"philox", VSL_BRNG_PHILOX4X32X10}, {"ars5", VSL_BRNG_ARS5},
        {"mt2203", VSL_BRNG_MT2203}, {"mt19937", VSL_BRNG_MT19937}, {"mcg59", VSL_BRNG_MCG59},
        {"sobol", VSL_BRNG_SOBOL}, {"niederreiter", VSL_BRNG_NIEDERR},
        {"bm2", 0}, {"icdf", 1}, {"vsl", 0}, {"ha", VML_HA}, {"la", VML_LA}, {"ep", VML_EP}};
    for (size_t i = 0; i < sizeof table / sizeof *table; i++)
        if (!strcmp(name, table[i].name)) return table[i].value;
    fprintf(stderr, "unknown setting: %s\n", name), exit(2);
}

int main(int argc, char **argv) {
    const char *g = env("BRNG", "ars5"), *m = env("METHOD", "icdf"), *e = env("EXP", "vsl");
    brng = lookup(g), icdf = lookup(m), mode = lookup(e), bytes = atoi(env("BLOCK", "32768"));
    quasi = brng == VSL_BRNG_SOBOL || brng == VSL_BRNG_NIEDERR;
    OK(bytes < 64);
    char peer[64];
    snprintf(peer, sizeof peer, "mkl-%s-%s-%s", g, m, e);
    return bench(peer, run, argc, argv);
}
