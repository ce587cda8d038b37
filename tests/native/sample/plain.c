/* An extension in the style of a library for the FFI. */
#include <TH/TH.h>

double sample_first(THDoubleTensor *x) { return *THDoubleTensor_data(x); }

void sample_grow(THDoubleTensor *x, long size)
{
    THArgCheck(size < 1000000, 2, "too large");
    THDoubleTensor_resize1d(x, size);
    THDoubleTensor_set1d(x, size - 1, size);
}

void sample_axpy(THDoubleTensor *y, double a, THDoubleTensor *x) { THDoubleTensor_cadd(y, y, a, x); }

/* As it was called before TH had `keepdim`. */
void sample_sums(THDoubleTensor *result, THDoubleTensor *x) { THDoubleTensor_sum(result, x, 0); }

float sample_many(int a, int b, int c, int d, int e, int f, int g, long h, float i, double j, double k,
                  double l, double m, double n, double o, double p, double q, char r)
{
    return a + b + c + d + e + f + 10 * g + 100 * h + i + j + k + l + m + n + o + p + 1000 * q - r;
}

void sample_poison(THDoubleTensor *x) { memset(THDoubleTensor_data(x), 0xff, sizeof(double)); }

/* Each thread takes rows, and uses TH on them. A negative sum is an error. */
void sample_rows(THDoubleTensor *sums, THDoubleTensor *x)
{
    THDoubleTensor_resize1d(sums, x->size[0]);
#pragma omp parallel num_threads(3)
    for (int pass = 0; pass < 2; pass++) {
#pragma omp for
        for (long i = 0; i < x->size[0]; i++) {
            THDoubleTensor *row = THDoubleTensor_newSelect(x, 0, i);
            double sum = THDoubleTensor_sumall(row);
            THDoubleTensor_free(row);
            if (sum < 0) THError("row %ld is negative", i + 1);
            THDoubleTensor_set1d(sums, i, sum);
        }
    }
}

static int released;
static void release(void *context, void *data) { (void) context, free(data), released++; }
int sample_released(void) { return released; }

THDoubleStorage *sample_foreign(void)
{
    static THAllocator allocator = {NULL, NULL, release};
    return THDoubleStorage_newWithDataAndAllocator(calloc(4, sizeof(double)), 4, &allocator, NULL);
}

void sample_callBack(void (*callback)(void)) { callback(); }
