/* Storages of any type. lua/_tensor/structs.lua makes and frees the same structs. */

enum { OWNED = TH_STORAGE_REFCOUNTED | TH_STORAGE_RESIZABLE | TH_STORAGE_FREEMEM };

/* Gives whether that was the last hold. A sole holder has no one to race with. */
INTERNAL int letGo(int *count) { return THAtomicGet(count) == 1 || THAtomicDecrementRef(count); }

static void releaseMemory(Kind kind, Storage *self)
{
    if (self->view) {
        if (self->flag & (TH_STORAGE_FREEMEM | TH_STORAGE_VIEW)) Storage_free(kind, self->view);
    } else if (self->flag & TH_STORAGE_FREEMEM) {
        if (self->allocator) self->allocator->free(self->allocatorContext, self->data);
        else free(self->data);
        if (self->size > SMALL_ELEMENTS) THHeapUpdate(-self->size * BYTES[kind]);
    }
}

static ptrdiff_t bytesOf(Kind kind, ptrdiff_t count)
{
    if (count < 0 || count > 1L << 46) FAIL("invalid storage size %td: maybe an overflow?", count);
    return count * BYTES[kind];
}

EACH_TYPE Storage *Storage_newWithDataAndAllocator(Kind kind, Element *data, ptrdiff_t size,
                                                   THAllocator *allocator, void *context)
{
    Storage *self = THAlloc(sizeof *self);
    *self = (Storage) {data, size, 1, OWNED, allocator == &THDefaultAllocator ? NULL : allocator, context};
    if (size > SMALL_ELEMENTS) THHeapUpdate(size * BYTES[kind]);
    return self;
}

EACH_TYPE Storage *Storage_newWithData(Kind kind, Element *data, ptrdiff_t size)
{
    return Storage_newWithDataAndAllocator(kind, data, size, NULL, NULL);
}

EACH_TYPE Storage *Storage_newWithAllocator(Kind kind, ptrdiff_t size, THAllocator *allocator,
                                            void *context)
{
    void *data = allocator->malloc(context, bytesOf(kind, size));
    return Storage_newWithDataAndAllocator(kind, data, size, allocator, context);
}

/* The caller writes every element. */
INTERNAL Storage *blankStorage(Kind kind, ptrdiff_t size)
{
    return Storage_newWithData(kind, THAlloc(bytesOf(kind, size)), size);
}

EACH_TYPE Storage *Storage_newWithSize(Kind kind, ptrdiff_t size)
{
    Storage *self = blankStorage(kind, size);
    if (size) memset(self->data, 0, size * BYTES[kind]);
    return self;
}

EACH_TYPE Storage *Storage_new(Kind kind) { return blankStorage(kind, 0); }
EACH_TYPE Element *Storage_data(const Storage *self) { return self->data; }
EACH_TYPE ptrdiff_t Storage_size(const Storage *self) { return self->size; }
EACH_TYPE size_t Storage_elementSize(Kind kind) { return BYTES[kind]; }
EACH_TYPE void Storage_setFlag(Storage *self, char flag) { self->flag |= flag; }
EACH_TYPE void Storage_clearFlag(Storage *self, char flag) { self->flag &= ~flag; }

EACH_TYPE void Storage_retain(Storage *self)
{
    if (self && self->flag & TH_STORAGE_REFCOUNTED) THAtomicIncrementRef(&self->refcount);
}

EACH_TYPE void Storage_free(Kind kind, Storage *self)
{
    if (!self || !(self->flag & TH_STORAGE_REFCOUNTED) || !letGo(&self->refcount)) return;
    releaseMemory(kind, self);
    free(self);
}

EACH_TYPE void Storage_swap(Storage *a, Storage *b)
{
    Storage first = *a, second = *b;
    *a = second, *b = first;
    a->refcount = first.refcount, b->refcount = second.refcount;
}

/* Whoever shares the old memory keeps it, as in Lua. */
EACH_TYPE void Storage_resize(Kind kind, Storage *self, ptrdiff_t size)
{
    if (!(self->flag & TH_STORAGE_RESIZABLE)) FAIL("Trying to resize storage that is not resizable");
    if (size == self->size) return;
    ptrdiff_t bytes = bytesOf(kind, size), kept = THMin(bytes, self->size * BYTES[kind]);
    THAllocator *allocator = self->allocator;
    if (allocator && allocator->realloc) {
        self->data = allocator->realloc(self->allocatorContext, self->data, bytes);
    } else {
        void *data = allocator ? allocator->malloc(self->allocatorContext, bytes) : THAlloc(bytes);
        if (kept) memcpy(data, self->data, kept);
        releaseMemory(kind, self);
        self->data = data, self->view = NULL, self->flag |= TH_STORAGE_FREEMEM;
        if (size > SMALL_ELEMENTS) THHeapUpdate(bytes);
    }
    if (bytes > kept) memset(self->data + kept, 0, bytes - kept);
    self->size = size;
}

PUBLIC THDescBuff THLongStorage_sizeDesc(const THLongStorage *size)
{
    return _THSizeDesc(size->data, size->size);
}

PUBLIC THLongStorage *THLongStorage_newInferSize(THLongStorage *size, ptrdiff_t count)
{
    ptrdiff_t known = size->size > 0, open = -1;
    for (ptrdiff_t d = 0; d < size->size; d++) {
        if (size->data[d] != -1) known *= size->data[d];
        else if (open < 0) open = d;
        else NEED(0, 1, "only one dimension can be -1");
    }
    NEED(open < 0 ? known == count : known > 0 && count % known == 0, 2,
         "size '%s' is invalid for input of %td elements", THLongStorage_sizeDesc(size).str, count);
    THLongStorage *result = longsOf(size->data, size->size);
    if (open >= 0) result->data[open] = count / known;
    return result;
}

INTERNAL THLongStorage *longsOf(const long *values, ptrdiff_t count)
{
    Storage *self = blankStorage(LongKind, count);
    if (count) memcpy(self->data, values, count * sizeof(long));
    return (THLongStorage *) self;
}
