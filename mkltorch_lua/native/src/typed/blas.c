/* Routines on bare pointers. Compiled for each type but Half. Matrices are stored by columns. */

#define EACH(...) for (long i = 0; i < n; i++) __VA_ARGS__

PUBLIC void THBlas_(scal)(long n, real a, real *x, long dx) { EACH(x[i * dx] = a == 0 ? 0 : a * x[i * dx]); }
PUBLIC void THBlas_(copy)(long n, real *x, long dx, real *y, long dy) { EACH(y[i * dy] = x[i * dx]); }
PUBLIC void THBlas_(axpy)(long n, real a, real *x, long dx, real *y, long dy) { EACH(y[i * dy] += a * x[i * dx]); }

PUBLIC void THBlas_(swap)(long n, real *x, long dx, real *y, long dy)
{
    EACH({ real held = x[i * dx]; x[i * dx] = y[i * dy], y[i * dy] = held; })
}

PUBLIC void THVector_(copy)(real *y, const real *x, ptrdiff_t n) { EACH(y[i] = x[i]); }
PUBLIC void THVector_(adds)(real *y, const real *x, real c, ptrdiff_t n) { EACH(y[i] = x[i] + c); }
PUBLIC void THVector_(muls)(real *y, const real *x, real c, ptrdiff_t n) { EACH(y[i] = x[i] * c); }
PUBLIC void THVector_(divs)(real *y, const real *x, real c, ptrdiff_t n) { EACH(y[i] = x[i] / c); }
PUBLIC void THVector_(cmul)(real *z, const real *x, const real *y, ptrdiff_t n) { EACH(z[i] = x[i] * y[i]); }
PUBLIC void THVector_(cdiv)(real *z, const real *x, const real *y, ptrdiff_t n) { EACH(z[i] = x[i] / y[i]); }
PUBLIC void THVector_(cadd)(real *z, const real *x, const real *y, real c, ptrdiff_t n) { EACH(z[i] = x[i] + c * y[i]); }
/* Their forms until 2017. */
PUBLIC void THVector_(add)(real *y, const real *x, real c, ptrdiff_t n) { THVector_(cadd)(y, y, x, c, n); }
PUBLIC void THVector_(diff)(real *z, const real *x, const real *y, ptrdiff_t n) { EACH(z[i] = x[i] - y[i]); }
PUBLIC void THVector_(scale)(real *y, real c, ptrdiff_t n) { THVector_(muls)(y, y, c, n); }
PUBLIC void THVector_(mul)(real *y, const real *x, ptrdiff_t n) { THVector_(cmul)(y, y, x, n); }

/* Tensors over the caller's memory, which last until the end of the block. */
#define OVER(first, dims, rows, down, columns, across) \
    (&(THTensor) {(long[]) {rows, columns}, (long[]) {down, across}, dims, \
                  &(THStorage) {first, ((rows) - 1) * (down) + ((columns) - 1) * (across) + 1}})
#define VECTOR(first, length, step) OVER(first, 1, length, (length) == 1 ? 1 : (step), 1, 0)
#define IS_TRANSPOSED(letter) ((letter) != 'n' && (letter) != 'N')
#define MATRIX(first, rows, columns, pitch, letter) \
    OVER(first, 2, rows, IS_TRANSPOSED(letter) ? (pitch) : 1, columns, IS_TRANSPOSED(letter) ? 1 : (pitch))

PUBLIC real THBlas_(dot)(long n, real *x, long dx, real *y, long dy)
{
    return n > 0 ? THTensor_(dot)(VECTOR(x, n, dx), VECTOR(y, n, dy)) : 0;
}

PUBLIC void THBlas_(gemv)(char trans, long m, long n, real alpha, real *a, long lda, real *x,
                          long dx, real beta, real *y, long dy)
{
    if (m < 1 || n < 1) return;
    long rows = IS_TRANSPOSED(trans) ? n : m, columns = m + n - rows;
    THTensor *result = VECTOR(y, rows, dy);
    THTensor_(addmv)(result, beta, result, alpha, MATRIX(a, rows, columns, lda, trans), VECTOR(x, columns, dx));
}

PUBLIC void THBlas_(ger)(long m, long n, real alpha, real *x, long dx, real *y, long dy, real *a, long lda)
{
    if (m < 1 || n < 1) return;
    THTensor *result = MATRIX(a, m, n, lda, 'n');
    THTensor_(addr)(result, 1, result, alpha, VECTOR(x, m, dx), VECTOR(y, n, dy));
}

PUBLIC void THBlas_(gemm)(char transA, char transB, long m, long n, long k, real alpha, real *a,
                          long lda, real *b, long ldb, real beta, real *c, long ldc)
{
    if (m < 1 || n < 1) return;
    THTensor *result = MATRIX(c, m, n, ldc, 'n');
    if (k < 1) for (long j = 0; j < n; j++) THBlas_(scal)(m, beta, c + j * ldc, 1);
    else THTensor_(addmm)(result, beta, result, alpha, MATRIX(a, m, k, lda, transA), MATRIX(b, k, n, ldb, transB));
}

/* One plane of a convolution, added to `result`. Old layers call these for each pair of planes. */

static void THTensor_(slide)(real *result, real alpha, real *x, long height, long width, real *kernel,
                             long rows, long columns, long down, long across, int full, int flipped)
{
    long lines = full ? height : (height - rows) / down + 1;
    long length = full ? width : (width - columns) / across + 1;
    long wide = full ? (width - 1) * across + columns : width;
    for (long line = 0; line < lines; line++) {
        for (long k = 0; k < rows * columns; k++) {
            real weight = alpha * kernel[flipped ? rows * columns - 1 - k : k];
            long spread = (line * down + k / columns) * wide + k % columns;
            if (full) THBlas_(axpy)(length, weight, x + line * length, 1, result + spread, across);
            else THBlas_(axpy)(length, weight, x + spread, across, result + line * length, 1);
        }
    }
}

PUBLIC void THTensor_(validXCorr2Dptr)(real *result, real alpha, real *x, long height, long width,
                                       real *kernel, long rows, long columns, long down, long across)
{
    THTensor_(slide)(result, alpha, x, height, width, kernel, rows, columns, down, across, 0, 0);
}

PUBLIC void THTensor_(validConv2Dptr)(real *result, real alpha, real *x, long height, long width,
                                      real *kernel, long rows, long columns, long down, long across)
{
    THTensor_(slide)(result, alpha, x, height, width, kernel, rows, columns, down, across, 0, 1);
}

PUBLIC void THTensor_(fullXCorr2Dptr)(real *result, real alpha, real *x, long height, long width,
                                      real *kernel, long rows, long columns, long down, long across)
{
    THTensor_(slide)(result, alpha, x, height, width, kernel, rows, columns, down, across, 1, 1);
}

PUBLIC void THTensor_(fullConv2Dptr)(real *result, real alpha, real *x, long height, long width,
                                     real *kernel, long rows, long columns, long down, long across)
{
    THTensor_(slide)(result, alpha, x, height, width, kernel, rows, columns, down, across, 1, 0);
}

/* Here the steps spread the kernel, as a weight's gradient needs. */
PUBLIC void THTensor_(validXCorr2DRevptr)(real *result, real alpha, real *x, long height, long width,
                                          real *kernel, long rows, long columns, long down, long across)
{
    long lines = height - (rows - 1) * down, length = width - (columns - 1) * across;
    for (long k = 0; k < rows * columns; k++) {
        real *corner = x + k / columns * down * width + k % columns * across;
        for (long line = 0; line < lines; line++)
            THBlas_(axpy)(length, alpha * kernel[k], corner + line * width, 1, result + line * length, 1);
    }
}
