/* What the library's files share. They are compiled as one, and `interface.py` declares every
   function whose definition starts with one of these words, so their order does not matter. */
#define _GNU_SOURCE
#define MKLTORCH_LIBRARY
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>
#include <unwind.h>

#include "TH.h"
#include "luaT.h"
#include "lualib.h"

/* Extensions call it as it is. */
#define PUBLIC __attribute__((visibility("default")))
/* Tensor_f gives THFloatTensor_f and so on, which pass the `kind` if it takes one. */
#define EACH_TYPE
/* Only for the library. */
#define INTERNAL
/* For its Lua and Python halves. */
#define HOSTED PUBLIC

typedef THByteTensor Tensor;
typedef THByteStorage Storage;
typedef unsigned char Element;
typedef enum { ByteKind, CharKind, ShortKind, IntKind, LongKind, FloatKind, DoubleKind, HalfKind } Kind;
static const int BYTES[] = {1, 1, 2, 4, 8, 4, 8, 2};

typedef union { const void *pointer; double number; } Word;
typedef struct { const char *name, *parameters, *body; } Routine;

/* The memory of a small storage weighs no more on the collector than its Lua object does. */
enum { MESSAGE_BYTES = 2048, SMALL_ELEMENTS = 64 };

static const uint64_t OUR_EXCEPTION = 0x4d4b4c544f524348; /* "MKLTORCH" */

/* Where an error goes: to a Lua state, or else to `landing`. */
typedef struct Guard {
    struct Guard *outer;
    lua_State *L;
    struct Region *region;
    int barriers;
    jmp_buf landing;
} Guard;

/* lua/_app/native/init.lua declares the first four fields too. */
typedef struct {
    int failed, threads;
    ptrdiff_t grown; /* bytes of storage that Lua's collector has not heard of */
    char message[MESSAGE_BYTES];
    void *target;
    Guard *guard;
    THErrorHandlerFunction onError;
    THArgErrorHandlerFunction onArgError;
    void *errorData, *argErrorData;
    struct _Unwind_Exception exception;
} Thread;
extern __attribute__((visibility("hidden"))) __thread Thread thread;

#define FAIL(...) failWith(0, NULL, 0, __VA_ARGS__)
#define NEED(holds, position, ...) \
    do { if (__builtin_expect(!(holds), 0)) failWith(position, NULL, 0, __VA_ARGS__); } while (0)

#include "internal.h"
