/* The option, the command line and the report. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SPOT 100.0
#define STRIKE 100.0
#define RATE 0.05
#define VOL 0.2
#define EXPIRY 1.0
#define STEPS 252
#define DRIFT(t) ((RATE - VOL * VOL / 2) * (t))
#define SIGMA(t) (VOL * sqrt(t))
#define DISCOUNT exp(-RATE * EXPIRY)

typedef struct { double sum, sq; } Sums;
static int asian, f32, threads;

static double now(clockid_t clock) {
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static int bench(const char *peer, Sums (*run)(long), int argc, char **argv) {
    long n = argc == 5 ? atol(argv[3]) : 0;
    if (n < 2 || (threads = atoi(argv[4])) < 1 ||
        ((asian = !strcmp(argv[1], "asian")) & (f32 = !strcmp(argv[2], "f32")))) {
        fputs("usage: european|asian f64|f32 PATHS THREADS (asian is f64 only)\n", stderr);
        return 2;
    }
    run(n / 20 + 1);
    double wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_PROCESS_CPUTIME_ID);
    Sums s = run(n);
    wall = now(CLOCK_MONOTONIC) - wall, cpu = now(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    double mean = s.sum / n;
    printf("{\"peer\": \"%s\", \"workload\": \"%s\", \"dtype\": \"%s\", \"paths\": %ld, \"threads\": %d, "
           "\"seconds\": %.6f, \"cpu_seconds\": %.6f, \"price\": %.10f, \"stderr\": %.4e}\n",
           peer, argv[1], argv[2], n, threads, wall, cpu, mean, sqrt((s.sq / n - mean * mean) / (n - 1)));
    return 0;
}
