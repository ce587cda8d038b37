/* Tensors of any type: queries, making, resizing and freeing. */

EACH_TYPE Storage *Tensor_storage(const Tensor *self) { return self->storage; }
EACH_TYPE ptrdiff_t Tensor_storageOffset(const Tensor *self) { return self->storageOffset; }
EACH_TYPE int Tensor_nDimension(const Tensor *self) { return self->nDimension; }
EACH_TYPE ptrdiff_t Tensor_nElement(const Tensor *self) { return mtth_count(self->size, self->nDimension); }
EACH_TYPE ptrdiff_t Tensor_numel(const Tensor *self) { return Tensor_nElement(self); }
EACH_TYPE THLongStorage *Tensor_newSizeOf(Tensor *self) { return longsOf(self->size, self->nDimension); }
EACH_TYPE THLongStorage *Tensor_newStrideOf(Tensor *self) { return longsOf(self->stride, self->nDimension); }
EACH_TYPE THDescBuff Tensor_sizeDesc(const Tensor *self) { return _THSizeDesc(self->size, self->nDimension); }
EACH_TYPE THDescBuff Tensor_desc(const Tensor *self) { return Tensor_sizeDesc(self); }
EACH_TYPE void Tensor_setFlag(Tensor *self, char flag) { self->flag |= flag; }
EACH_TYPE void Tensor_clearFlag(Tensor *self, char flag) { self->flag &= ~flag; }

INTERNAL int checkedDim(const Tensor *self, int dim)
{
    NEED(dim >= 0 && dim < self->nDimension, 2, "dimension %d out of range of %dD tensor", dim + 1,
         self->nDimension);
    return dim;
}

EACH_TYPE long Tensor_size(const Tensor *self, int dim) { return self->size[checkedDim(self, dim)]; }
EACH_TYPE long Tensor_stride(const Tensor *self, int dim) { return self->stride[checkedDim(self, dim)]; }

EACH_TYPE Element *Tensor_data(Kind kind, const Tensor *self)
{
    return self->storage ? self->storage->data + self->storageOffset * BYTES[kind] : NULL;
}

EACH_TYPE int Tensor_isContiguous(const Tensor *self)
{
    long length, step;
    return !mtth_run(self->size, self->stride, self->nDimension, &length, &step)
        && (step == 1 || length == 1);
}

PUBLIC ptrdiff_t THSize_nElement(long dims, long *size) { return mtth_count(size, dims); }

PUBLIC int THSize_isSameSizeAs(const long *a, long aDims, const long *b, long bDims)
{
    if (aDims != bDims) return 0;
    while (aDims-- && a[aDims] == b[aDims]) continue;
    return aDims < 0;
}

EACH_TYPE int Tensor_isSameSizeAs(const Tensor *self, const Tensor *other)
{
    return THSize_isSameSizeAs(self->size, self->nDimension, other->size, other->nDimension);
}

EACH_TYPE int Tensor_isSize(const Tensor *self, const THLongStorage *size)
{
    return THSize_isSameSizeAs(self->size, self->nDimension, size->data, size->size);
}

EACH_TYPE int Tensor_isSetTo(const Tensor *self, const Tensor *other)
{
    return self->storage && self->storage == other->storage
        && self->storageOffset == other->storageOffset && Tensor_isSameSizeAs(self, other)
        && THSize_isSameSizeAs(self->stride, self->nDimension, other->stride, other->nDimension);
}

/* Holding and freeing ---------------------------------------------------------------------- */

EACH_TYPE Tensor *Tensor_new(void)
{
    Tensor *self = THAlloc(sizeof *self);
    *self = (Tensor) {.refcount = 1, .flag = TH_TENSOR_REFCOUNTED};
    return self;
}

EACH_TYPE void Tensor_retain(Tensor *self)
{
    if (self->flag & TH_TENSOR_REFCOUNTED) THAtomicIncrementRef(&self->refcount);
}

EACH_TYPE void Tensor_free(Kind kind, Tensor *self)
{
    if (!self || !(self->flag & TH_TENSOR_REFCOUNTED) || !letGo(&self->refcount)) return;
    Storage_free(kind, self->storage);
    free(self->size), free(self->stride), free(self);
}

EACH_TYPE void Tensor_freeCopyTo(Kind kind, Tensor *self, Tensor *destination)
{
    if (self != destination) copyTensor(kind, destination, kind, self);
    Tensor_free(kind, self);
}

/* Shapes ----------------------------------------------------------------------------------- */

INTERNAL void setDims(Tensor *self, int dims)
{
    if (dims > MTTH_MAX_DIM) FAIL("a tensor has at most %d dimensions", MTTH_MAX_DIM);
    if (dims > self->nDimension) {
        self->size = THRealloc(self->size, dims * sizeof(long));
        self->stride = THRealloc(self->stride, dims * sizeof(long));
    }
    self->nDimension = dims;
}

/* The first size below 1 ends the list, and a missing or negative stride is the row-major one. */
static void reshape(Kind kind, Tensor *self, int most, const long *sizes, const long *strides)
{
    long size[MTTH_MAX_DIM], stride[MTTH_MAX_DIM], next = 1;
    int dims = 0;
    while (dims < most && sizes[dims] > 0) dims++;
    if (dims > MTTH_MAX_DIM) FAIL("a tensor has at most %d dimensions", MTTH_MAX_DIM);
    double reach = self->storageOffset + 1;
    for (int d = dims; d--;) {
        size[d] = sizes[d], stride[d] = strides && strides[d] >= 0 ? strides[d] : next;
        reach += (size[d] - 1.0) * stride[d];
        if (reach > 0x1p46) FAIL("size overflow: a tensor of %s is too large", _THSizeDesc(sizes, dims).str);
        next = (unsigned long) size[d] * stride[d];
    }
    if (dims && !self->storage) self->storage = Storage_newWithSize(kind, reach);
    else if (dims && reach > self->storage->size) Storage_resize(kind, self->storage, reach);
    setDims(self, dims);
    while (dims--) self->size[dims] = size[dims], self->stride[dims] = stride[dims];
}

/* A tensor that has these sizes already keeps its strides, unless others are given. */
EACH_TYPE void Tensor_resizeNd(Kind kind, Tensor *self, int dims, long *size, long *stride)
{
    int d = 0;
    while (d < dims && d < self->nDimension && size[d] == self->size[d]
           && !(stride && stride[d] >= 0 && stride[d] != self->stride[d])) d++;
    if (d < self->nDimension || (d < dims && size[d] > 0)) reshape(kind, self, dims, size, stride);
}

static long *stridesFor(THLongStorage *size, THLongStorage *stride)
{
    NEED(!size || !stride || size->size == stride->size, 3, "inconsistent numbers of sizes and strides");
    return stride ? stride->data : NULL;
}

EACH_TYPE void Tensor_resize(Kind kind, Tensor *self, THLongStorage *size, THLongStorage *stride)
{
    NEED(size, 2, "invalid size");
    Tensor_resizeNd(kind, self, size->size, size->data, stridesFor(size, stride));
}

EACH_TYPE void Tensor_resizeAs(Kind kind, Tensor *self, Tensor *other)
{
    Tensor_resizeNd(kind, self, other->nDimension, other->size, NULL);
}

EACH_TYPE void Tensor_setStorageNd(Kind kind, Tensor *self, Storage *storage, ptrdiff_t offset,
                                   int dims, long *size, long *stride)
{
    if (offset < 0) FAIL("Tensor: invalid storage offset");
    /* On a copy, so that a failure leaves the tensor whole. */
    Tensor changed = *self;
    changed.storage = storage, changed.storageOffset = offset;
    reshape(kind, &changed, dims, size, stride);
    if (storage != self->storage) {
        Storage_retain(storage);
        Storage_free(kind, self->storage);
    }
    self->size = changed.size, self->stride = changed.stride, self->nDimension = changed.nDimension;
    self->storage = changed.storage, self->storageOffset = offset;
}

EACH_TYPE void Tensor_setStorage(Kind kind, Tensor *self, Storage *storage, ptrdiff_t offset,
                                 THLongStorage *size, THLongStorage *stride)
{
    Tensor_setStorageNd(kind, self, storage, offset, size ? size->size : 0, size ? size->data : NULL,
                        stridesFor(size, stride));
}

EACH_TYPE void Tensor_set(Kind kind, Tensor *self, Tensor *source)
{
    if (self == source) return;
    Tensor_setStorageNd(kind, self, source->storage, source->storageOffset, source->nDimension,
                        source->size, source->stride);
}

/* Making ----------------------------------------------------------------------------------- */

INTERNAL Tensor *newTensor(Kind kind, Storage *storage, ptrdiff_t offset, int dims, long *size,
                           long *stride)
{
    Tensor made = {.refcount = 1, .flag = TH_TENSOR_REFCOUNTED};
    Tensor_setStorageNd(kind, &made, storage, offset, dims, size, stride);
    return memcpy(THAlloc(sizeof made), &made, sizeof made);
}

EACH_TYPE Tensor *Tensor_newWithTensor(Kind kind, Tensor *source)
{
    return newTensor(kind, source->storage, source->storageOffset, source->nDimension, source->size,
                     source->stride);
}

EACH_TYPE Tensor *Tensor_newWithStorage(Kind kind, Storage *storage, ptrdiff_t offset,
                                        THLongStorage *size, THLongStorage *stride)
{
    return newTensor(kind, storage, offset, size ? size->size : 0, size ? size->data : NULL,
                     stridesFor(size, stride));
}

EACH_TYPE Tensor *Tensor_newWithSize(Kind kind, THLongStorage *size, THLongStorage *stride)
{
    return Tensor_newWithStorage(kind, NULL, 0, size, stride);
}

EACH_TYPE Tensor *Tensor_newClone(Kind kind, Tensor *source)
{
    if (!source->nDimension) return Tensor_new();
    Storage *storage = blankStorage(kind, Tensor_nElement(source));
    Tensor *self = newTensor(kind, storage, 0, source->nDimension, source->size, NULL);
    Storage_free(kind, storage);
    copyTensor(kind, self, kind, source);
    return self;
}

EACH_TYPE Tensor *Tensor_newContiguous(Kind kind, Tensor *source)
{
    if (!Tensor_isContiguous(source)) return Tensor_newClone(kind, source);
    Tensor_retain(source);
    return source;
}
