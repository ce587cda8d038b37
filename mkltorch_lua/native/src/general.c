/* Allocation, atomic numbers, sums of logarithms and half precision. */

static void *obtained(void *block, ptrdiff_t bytes)
{
    if (!block) FAIL("not enough memory: you tried to allocate %.3g GB", bytes / 1e9);
    return block;
}

PUBLIC void *THRealloc(void *block, ptrdiff_t bytes)
{
    if (bytes < 0) FAIL("invalid memory size %td: maybe an overflow?", bytes);
    if (bytes) return obtained(realloc(block, bytes), bytes);
    free(block);
    return NULL;
}

PUBLIC void *THAlloc(ptrdiff_t bytes)
{
    /* MKL's rounding depends on alignment, which would otherwise change from run to run. */
    if (bytes <= 128) return bytes > 0 ? obtained(malloc(bytes), bytes) : THRealloc(NULL, bytes);
    void *block;
    return obtained(posix_memalign(&block, 64, bytes) ? NULL : block, bytes);
}

PUBLIC void THFree(void *block) { free(block); }

PUBLIC void THHeapUpdate(ptrdiff_t bytes)
{
    if (thread.guard) thread.grown = THMax(thread.grown + bytes, 0);
}

static void *defaultAllocate(void *context, ptrdiff_t bytes) { return THAlloc(bytes); }
static void *defaultResize(void *context, void *old, ptrdiff_t bytes) { return THRealloc(old, bytes); }
static void defaultFree(void *context, void *block) { free(block); }
THAllocator THDefaultAllocator = {defaultAllocate, defaultResize, defaultFree};

PUBLIC void THAtomicIncrementRef(volatile int *count) { THAtomicAdd(count, 1); }
PUBLIC int THAtomicDecrementRef(volatile int *count) { return THAtomicAdd(count, -1) == 1; }

const double THLog2Pi = 1.8378770664093455, THLogZero = -DBL_MAX, THLogOne = 0;
/* Below this difference of logarithms, Torch7 ignores the smaller number. */
static const double NEGLIGIBLE = -18.42;

PUBLIC double THLog1p(double x) { return log1p(x); }

PUBLIC double THLogAdd(double a, double b)
{
    double high = THMax(a, b), gap = THMin(a, b) - high;
    return gap < NEGLIGIBLE ? high : high + log1p(exp(gap));
}

PUBLIC double THLogSub(double a, double b)
{
    if (a < b) FAIL("THLogSub: %f is less than %f", a, b);
    return a == b ? THLogZero : b - a < NEGLIGIBLE ? a : a + log1p(-exp(b - a));
}

PUBLIC double THExpMinusApprox(double x)
{
    if (!(x < 13)) return 0;
    double root = 1 + x * (0.125 + x * (0.0078125 + x * (0.00032552083 + x * 1.0172526e-5)));
    for (int squarings = 0; squarings < 3; squarings++) root *= root;
    return 1 / root;
}

PUBLIC float TH_half2float(THHalf half)
{
    int exponent = half.x >> 10 & 31, fraction = half.x & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY)
               : exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
    return half.x >> 15 ? -size : size;
}

PUBLIC THHalf TH_float2half(float value)
{
    if (isnan(value)) return (THHalf) {0x7fff};
    float size = fminf(fabsf(value), 65536);
    int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
    /* A fraction that rounds up to 2048 carries into the exponent, as it should. */
    int bits = ((exponent + 14) << 10) + (int) rintf(ldexpf(size, 10 - exponent));
    return (THHalf) {bits | (signbit(value) ? 0x8000 : 0)};
}
