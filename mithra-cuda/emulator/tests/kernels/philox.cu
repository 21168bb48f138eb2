// One Philox4x32-10 block a thread, from four counter words and two key words.
extern "C" __global__ void philox(const unsigned* inputs, unsigned* outputs) {
    const unsigned* in = inputs + 6 * threadIdx.x;
    unsigned a = in[0], b = in[1], c = in[2], d = in[3], key0 = in[4], key1 = in[5];
    for (int round = 0; round < 10; round++) {
        unsigned long long first = 0xD2511F53ull * a;
        a = __umulhi(0xCD9E8D57u, c) ^ b ^ key0;
        b = 0xCD9E8D57u * c;
        c = (unsigned)(first >> 32) ^ d ^ key1;
        d = (unsigned)first;
        key0 += 0x9E3779B9u;
        key1 += 0xBB67AE85u;
    }
    unsigned* out = outputs + 4 * threadIdx.x;
    out[0] = a, out[1] = b, out[2] = c, out[3] = d;
}
