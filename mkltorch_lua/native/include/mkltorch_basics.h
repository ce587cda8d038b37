/* The constants, macros and plain types of Torch7's C interface. */
#ifndef MKLTORCH_BASICS_H
#define MKLTORCH_BASICS_H
#pragma GCC system_header

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
#define TH_EXTERNC extern "C"
#else
#define TH_EXTERNC extern
#endif
#define TH_API TH_EXTERNC __attribute__((visibility("default")))
#ifndef M_PI
#define M_PI 3.141592653589793
#endif
#ifndef TH_INDEX_BASE
#define TH_INDEX_BASE 1
#endif
#define USE_BLAS
#define USE_LAPACK
#define MTTH_MAX_DIM 64

/* Names for each element type. */

#define MTTH_JOIN(a, b, c, d) a##b##c##d
#define MTTH_QUOTE(a, b, c, d) #a #b #c #d
#define TH_CONCAT_2(a, b) MTTH_JOIN(a, b, , )
#define TH_CONCAT_3(a, b, c) MTTH_JOIN(a, b, c, )
#define TH_CONCAT_4(a, b, c, d) MTTH_JOIN(a, b, c, d)
#define TH_CONCAT_STRING_2(a, b) MTTH_QUOTE(a, b, , )
#define TH_CONCAT_STRING_3(a, b, c) MTTH_QUOTE(a, b, c, )
#define TH_CONCAT_STRING_4(a, b, c, d) MTTH_QUOTE(a, b, c, d)
#define MTTH_TYPED(family, name) TH_CONCAT_4(TH, Real, family, name)
#define THTensor MTTH_TYPED(Tensor, )
#define THTensor_(name) MTTH_TYPED(Tensor_, name)
#define THStorage MTTH_TYPED(Storage, )
#define THStorage_(name) MTTH_TYPED(Storage_, name)
#define THBlas_(name) MTTH_TYPED(Blas_, name)
#define THLapack_(name) MTTH_TYPED(Lapack_, name)
#define THVector_(name) MTTH_TYPED(Vector_, name)

/* Picks the first arguments of a list, so that a parameter which Torch7 added late has a default. */
#define MTTH_FIRST_1(a, ...) a
#define MTTH_FIRST_2(a, b, ...) a, b
#define MTTH_FIRST_4(a, b, c, d, ...) a, b, c, d
#define MTTH_FIRST_5(a, b, c, d, e, ...) a, b, c, d, e
#define MTTH_FIRST_6(a, b, c, d, e, f, ...) a, b, c, d, e, f

/* Errors. None of these returns if it fails. */

typedef void (*THErrorHandlerFunction)(const char *, void *);
typedef void (*THArgErrorHandlerFunction)(int, const char *, void *);

#define MTTH_HERE __FILE__, __LINE__
#define THError(...) _THError(MTTH_HERE, __VA_ARGS__)
#define THCleanup(...) __VA_ARGS__
#define THArgCheckWithCleanup(holds, tidy, ...) \
    do { if (__builtin_expect(!(holds), 0)) { tidy _THArgCheck(MTTH_HERE, 0, __VA_ARGS__); } } while (0)
#define THArgCheck(holds, ...) THArgCheckWithCleanup(holds, , __VA_ARGS__)
#define THAssertMsg(holds, ...) \
    do { if (!(holds)) _THAssertionFailed(MTTH_HERE, #holds, __VA_ARGS__); } while (0)
#define THAssert(holds) THAssertMsg(holds, "")

#define TH_DESC_BUFF_LEN 64
typedef struct { char str[TH_DESC_BUFF_LEN]; } THDescBuff;

/* Memory. */

enum {
    TH_TENSOR_REFCOUNTED = 1,
    TH_STORAGE_REFCOUNTED = 1, TH_STORAGE_RESIZABLE = 2, TH_STORAGE_FREEMEM = 4, TH_STORAGE_VIEW = 8,
    TH_ALLOCATOR_MAPPED_SHARED = 1
};

typedef struct THAllocator {
    void *(*malloc)(void *context, ptrdiff_t bytes);
    void *(*realloc)(void *context, void *block, ptrdiff_t bytes);
    void (*free)(void *context, void *block);
} THAllocator;
TH_API THAllocator THDefaultAllocator;

/* A storage whose `allocator` is NULL has its memory from `view`, or else from malloc. */
#define MTTH_STRUCTS(element, Storage, Tensor) \
    typedef struct Storage { \
        element *data; ptrdiff_t size; int refcount; char flag; \
        THAllocator *allocator; void *allocatorContext; struct Storage *view; \
    } Storage; \
    typedef struct Tensor { \
        long *size, *stride; int nDimension; \
        Storage *storage; ptrdiff_t storageOffset; int refcount; char flag; \
    } Tensor;

/* Unchecked elements. */

#define TH_STORAGE_GET(s, i) ((s)->data[i])
#define TH_STORAGE_SET(s, i, value) (TH_STORAGE_GET(s, i) = (value))
#define MTTH_AT(t, shift) ((t)->storage->data[(t)->storageOffset + (shift)])
#define MTTH_1(t, i) (i) * (t)->stride[0]
#define MTTH_2(t, i, j) MTTH_1(t, i) + (j) * (t)->stride[1]
#define MTTH_3(t, i, j, k) MTTH_2(t, i, j) + (k) * (t)->stride[2]
#define THTensor_fastGet1d(t, i) MTTH_AT(t, MTTH_1(t, i))
#define THTensor_fastGet2d(t, i, j) MTTH_AT(t, MTTH_2(t, i, j))
#define THTensor_fastGet3d(t, i, j, k) MTTH_AT(t, MTTH_3(t, i, j, k))
#define THTensor_fastGet4d(t, i, j, k, l) MTTH_AT(t, MTTH_3(t, i, j, k) + (l) * (t)->stride[3])
#define THTensor_fastSet1d(t, i, value) (THTensor_fastGet1d(t, i) = (value))
#define THTensor_fastSet2d(t, i, j, value) (THTensor_fastGet2d(t, i, j) = (value))
#define THTensor_fastSet3d(t, i, j, k, value) (THTensor_fastGet3d(t, i, j, k) = (value))
#define THTensor_fastSet4d(t, i, j, k, l, value) (THTensor_fastGet4d(t, i, j, k, l) = (value))

/* Numbers. */

#define THMin(a, b) ((a) < (b) ? (a) : (b))
#define THMax(a, b) ((a) > (b) ? (a) : (b))
TH_API const double THLog2Pi, THLogZero, THLogOne;

typedef struct { unsigned short x; } THHalf;
#define TH_HALF_ZERO 0u
#define TH_HALF_INF 0x7c00u
#define TH_HALF_BITS_TO_LITERAL(bits) {bits}

/* The state of a torch.Generator, as lua/_ops/twister.lua lays it out. Its fields are private. */
typedef struct THGenerator {
    int32_t words[2 * 624], position, hasSpare;
    int64_t seed;
    double uniforms[624], angle, level, radius;
} THGenerator;
#define torch_Generator "torch.Generator"

#endif
