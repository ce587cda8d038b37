/* Copies between any two types. */

typedef void Run(void *to, long toStep, const void *from, long fromStep, long count);

#define AS_IT_IS(value) (value)
#define RUN(name, To, store, From, load) \
    static void name(void *to, long toStep, const void *from, long fromStep, long count) \
    { \
        for (long i = 0; i < count; i++) \
            ((To *) to)[i * toStep] = store(load(((const From *) from)[i * fromStep])); \
    }
#define RUNS(name, To, store) \
    RUN(name##0, To, store, unsigned char, AS_IT_IS) RUN(name##1, To, store, signed char, AS_IT_IS) \
    RUN(name##2, To, store, short, AS_IT_IS) RUN(name##3, To, store, int, AS_IT_IS) \
    RUN(name##4, To, store, long, AS_IT_IS) RUN(name##5, To, store, float, AS_IT_IS) \
    RUN(name##6, To, store, double, AS_IT_IS) RUN(name##7, To, store, THHalf, TH_half2float) \
    static Run *const name[] = {name##0, name##1, name##2, name##3, name##4, name##5, name##6, name##7};

RUNS(toByte, unsigned char, AS_IT_IS) RUNS(toChar, signed char, AS_IT_IS)
RUNS(toShort, short, AS_IT_IS) RUNS(toInt, int, AS_IT_IS) RUNS(toLong, long, AS_IT_IS)
RUNS(toFloat, float, AS_IT_IS) RUNS(toDouble, double, AS_IT_IS) RUNS(toHalf, THHalf, TH_float2half)
static Run *const *const CONVERSIONS[] = {toByte, toChar, toShort, toInt, toLong, toFloat, toDouble, toHalf};

static void copyRun(Kind toKind, void *to, long toStep, Kind fromKind, const void *from,
                    long fromStep, long count)
{
    if (toKind == fromKind && toStep == 1 && fromStep == 1) memmove(to, from, count * BYTES[toKind]);
    else CONVERSIONS[toKind][fromKind](to, toStep, from, fromStep, count);
}

INTERNAL void copyTensor(Kind toKind, Tensor *result, Kind fromKind, Tensor *source)
{
    /* These pointers take each element for a byte, so they only give its number. */
    TH_TENSOR_APPLY2(Element, result, Element, source, {
        long count = THMin(result_size - result_i, source_size - source_i);
        Element *to = result->storage->data, *from = source->storage->data;
        copyRun(toKind, to + (result_data - to) * BYTES[toKind], result_stride,
                fromKind, from + (source_data - from) * BYTES[fromKind], source_stride, count);
        result_i += count, result_data += count * result_stride;
        source_i += count, source_data += count * source_stride;
        break;
    })
}

INTERNAL void copyStorage(Kind toKind, Storage *result, Kind fromKind, Storage *source)
{
    NEED(result->size == source->size, 2, "size mismatch");
    if (result->size) copyRun(toKind, result->data, 1, fromKind, source->data, 1, result->size);
}

EACH_TYPE void Tensor_copy(Kind kind, Tensor *self, Tensor *source) { copyTensor(kind, self, kind, source); }
EACH_TYPE void Storage_copy(Kind kind, Storage *self, Storage *source) { copyStorage(kind, self, kind, source); }

EACH_TYPE void Storage_rawCopy(Kind kind, Storage *self, Element *source)
{
    if (self->size) memmove(self->data, source, self->size * BYTES[kind]);
}

/* The address of one element, checked. */
INTERNAL void *elementAt(Kind kind, const Tensor *self, int dims, const long *index)
{
    NEED(self->nDimension == dims, 1, "tensor must have %d dimension%s", dims, dims > 1 ? "s" : "");
    ptrdiff_t at = self->storageOffset;
    for (int d = 0; d < dims; d++) {
        NEED(index[d] >= 0 && index[d] < self->size[d], 2, "out of range");
        at += index[d] * self->stride[d];
    }
    NEED(at < self->storage->size, 2, "out of bounds");
    return self->storage->data + at * BYTES[kind];
}
