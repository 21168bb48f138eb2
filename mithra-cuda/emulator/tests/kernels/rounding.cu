// Eight conversions, roundings, quotients and roots of each input.
extern "C" __global__ void rounding(const double* x, double* results) {
    double value = x[threadIdx.x];
    double* out = results + 8 * threadIdx.x;
    out[0] = floor(value);
    out[1] = rint(value);
    out[2] = (float)value;
    out[3] = __double2uint_rz(value);
    out[4] = (float)__double2ll_rz(value);
    out[5] = value / 10.0;
    out[6] = sqrt(fabs(value));
    out[7] = sqrtf(fabsf((float)value)) / 3.0f;
}
