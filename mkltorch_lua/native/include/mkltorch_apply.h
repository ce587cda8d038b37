/* The TH_TENSOR_APPLY family. They allocate nothing, so the code in them may raise errors. */
#ifndef MKLTORCH_APPLY_H
#define MKLTORCH_APPLY_H
#pragma GCC system_header

/* Visits the positions of a tensor's first `dims` dimensions, but for `skipped`. */
typedef struct { const long *size, *stride; int dims, skipped; } MtthWalk;

static __inline__ void mtth_start(MtthWalk *walk, long *counter, const long *size,
                                  const long *stride, int dims, int skipped)
{
    walk->size = size, walk->stride = stride, walk->dims = dims, walk->skipped = skipped;
    while (dims--) counter[dims] = 0;
}

/* Returns how far the next position is from this one, in elements. After the last, sets `*done`. */
static __inline__ ptrdiff_t mtth_step(const MtthWalk *walk, long *counter, int *done)
{
    ptrdiff_t shift = 0;
    int d = walk->dims;
    while (d--) {
        if (d == walk->skipped) continue;
        if (++counter[d] < walk->size[d]) return shift + walk->stride[d];
        shift -= (walk->size[d] - 1) * walk->stride[d];
        counter[d] = 0;
    }
    *done = 1;
    return shift;
}

/* Finds the longest run of one stride at the end, and returns how many dimensions precede it. */
static __inline__ int mtth_run(const long *size, const long *stride, int dims, long *length,
                               long *step)
{
    for (*length = *step = 1; dims > 0; *length *= size[--dims]) {
        if (*length == 1) *step = stride[dims - 1];
        else if (size[dims - 1] != 1 && stride[dims - 1] != *step * *length) break;
    }
    return dims;
}

static __inline__ ptrdiff_t mtth_count(const long *size, int dims)
{
    ptrdiff_t count = dims > 0;
    while (dims--) count *= size[dims];
    return count;
}

#define MTTH_FIRST(t) ((t)->storage ? (t)->storage->data + (t)->storageOffset : NULL)

/* Element by element. The code sees x_data, and may take a whole run of x_size elements that are
   x_stride apart, counting them in x_i, and then `break`. */

#define MTTH_OPEN(T, x) \
    T *x##_data = (T *) MTTH_FIRST(x), *x##_run = x##_data; \
    long x##_size, x##_stride, x##_i = 0, x##_counter[MTTH_MAX_DIM]; \
    ptrdiff_t x##_n __attribute__((unused)) = mtth_count(x->size, x->nDimension); \
    MtthWalk x##_walk; \
    mtth_start(&x##_walk, x##_counter, x->size, x->stride, \
               mtth_run(x->size, x->stride, x->nDimension, &x##_size, &x##_stride), -1);
#define MTTH_MATCH(x, y) \
    if (x##_n != y##_n) mtth_mismatch(MTTH_HERE, #x, x, #y, y);
#define MTTH_NEXT(x) x##_i++, x##_data += x##_stride
#define MTTH_NEXT_RUN(x) \
    x##_run += mtth_step(&x##_walk, x##_counter, &TH_TENSOR_APPLY_hasFinished), \
    x##_data = x##_run, x##_i = 0;
#define MTTH_CARRY(x) if (x##_i >= x##_size) MTTH_NEXT_RUN(x)
#define MTTH_RUNS(x) int TH_TENSOR_APPLY_hasFinished = !x##_n; while (!TH_TENSOR_APPLY_hasFinished)

#define TH_TENSOR_APPLY(T, x, ...) { \
    MTTH_OPEN(T, x) \
    MTTH_RUNS(x) { \
        for (; x##_i < x##_size; MTTH_NEXT(x)) { __VA_ARGS__ } \
        MTTH_NEXT_RUN(x) \
    } }

#define TH_TENSOR_APPLY2(T, x, U, y, ...) { \
    MTTH_OPEN(T, x) MTTH_OPEN(U, y) MTTH_MATCH(x, y) \
    MTTH_RUNS(x) { \
        for (; x##_i < x##_size && y##_i < y##_size; MTTH_NEXT(x), MTTH_NEXT(y)) { __VA_ARGS__ } \
        MTTH_CARRY(x) MTTH_CARRY(y) \
    } }

#define TH_TENSOR_APPLY3(T, x, U, y, V, z, ...) { \
    MTTH_OPEN(T, x) MTTH_OPEN(U, y) MTTH_OPEN(V, z) MTTH_MATCH(x, y) MTTH_MATCH(x, z) \
    MTTH_RUNS(x) { \
        for (; x##_i < x##_size && y##_i < y##_size && z##_i < z##_size; \
             MTTH_NEXT(x), MTTH_NEXT(y), MTTH_NEXT(z)) { __VA_ARGS__ } \
        MTTH_CARRY(x) MTTH_CARRY(y) MTTH_CARRY(z) \
    } }

/* Line by line along one dimension. The code sees x_data, x_size and x_stride. */

#define MTTH_OPEN_LINES(T, x, first, dim, counter) \
    mtth_checkLines(MTTH_HERE, #first, first, #x, x, dim); \
    T *x##_data = (T *) MTTH_FIRST(x); \
    long x##_size __attribute__((unused)) = x->size[dim], counter[MTTH_MAX_DIM]; \
    long x##_stride __attribute__((unused)) = x->stride[dim]; \
    MtthWalk x##_walk; \
    mtth_start(&x##_walk, counter, x->size, x->stride, x->nDimension, dim);
#define MTTH_NEXT_LINE(x, counter) \
    x##_data += mtth_step(&x##_walk, counter, &TH_TENSOR_DIM_APPLY_hasFinished)
#define MTTH_LINES(T, x, dim, ...) \
    int TH_TENSOR_DIM_APPLY_hasFinished = 0, TH_TENSOR_DIM_APPLY_i __attribute__((unused)); \
    MTTH_OPEN_LINES(T, x, x, dim, TH_TENSOR_DIM_APPLY_counter) \
    for (; !TH_TENSOR_DIM_APPLY_hasFinished; \
         MTTH_NEXT_LINE(x, TH_TENSOR_DIM_APPLY_counter), __VA_ARGS__)

#define TH_TENSOR_DIM_APPLY(T, x, dim, ...) { MTTH_LINES(T, x, dim, (void) 0) { __VA_ARGS__ } }

#define TH_TENSOR_DIM_APPLY2(T, x, U, y, dim, ...) { \
    MTTH_OPEN_LINES(U, y, x, dim, y##_counter) \
    MTTH_LINES(T, x, dim, MTTH_NEXT_LINE(y, y##_counter)) { __VA_ARGS__ } }

#define TH_TENSOR_DIM_APPLY3(T, x, U, y, V, z, dim, ...) { \
    MTTH_OPEN_LINES(U, y, x, dim, y##_counter) MTTH_OPEN_LINES(V, z, x, dim, z##_counter) \
    MTTH_LINES(T, x, dim, MTTH_NEXT_LINE(y, y##_counter), MTTH_NEXT_LINE(z, z##_counter)) \
    { __VA_ARGS__ } }

#endif
