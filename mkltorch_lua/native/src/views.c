/* Views. Each is worked out on the stack and then given to `self`, or to a new tensor if that is
   NULL, so an error changes nothing. A NULL `source` means `self`. */

typedef struct {
    Storage *storage;
    ptrdiff_t offset;
    int dims;
    long size[MTTH_MAX_DIM + 1], stride[MTTH_MAX_DIM + 1];
} View;

static Tensor *look(View *view, Tensor *self, Tensor *source)
{
    if (!source) source = self;
    view->storage = source->storage, view->offset = source->storageOffset;
    view->dims = source->nDimension;
    for (int d = 0; d < view->dims; d++)
        view->size[d] = source->size[d], view->stride[d] = source->stride[d];
    return source;
}

static Tensor *give(Kind kind, Tensor *self, View *view)
{
    if (!self) return newTensor(kind, view->storage, view->offset, view->dims, view->size, view->stride);
    Tensor_setStorageNd(kind, self, view->storage, view->offset, view->dims, view->size, view->stride);
    return self;
}

static void dropDim(View *view, int dim)
{
    for (view->dims--; dim < view->dims; dim++)
        view->size[dim] = view->size[dim + 1], view->stride[dim] = view->stride[dim + 1];
}

static void insertDim(View *view, int dim, long size, long stride)
{
    for (int d = view->dims++; d > dim; d--)
        view->size[d] = view->size[d - 1], view->stride[d] = view->stride[d - 1];
    view->size[dim] = size, view->stride[dim] = stride;
}

static Tensor *narrowed(Kind kind, Tensor *self, Tensor *source, int dim, long first, long size)
{
    View view;
    checkedDim(look(&view, self, source), dim);
    NEED(first >= 0 && first < view.size[dim], 3, "out of range");
    NEED(size > 0 && size <= view.size[dim] - first, 4, "out of range");
    view.offset += first * view.stride[dim], view.size[dim] = size;
    return give(kind, self, &view);
}

static Tensor *selected(Kind kind, Tensor *self, Tensor *source, int dim, long index)
{
    View view;
    checkedDim(look(&view, self, source), dim);
    NEED(view.dims > 1, 1, "cannot select on a vector");
    NEED(index >= 0 && index < view.size[dim], 3, "out of range");
    view.offset += index * view.stride[dim];
    dropDim(&view, dim);
    return give(kind, self, &view);
}

static Tensor *transposed(Kind kind, Tensor *self, Tensor *source, int a, int b)
{
    View view;
    source = look(&view, self, source);
    checkedDim(source, a), checkedDim(source, b);
    view.size[a] = source->size[b], view.stride[a] = source->stride[b];
    view.size[b] = source->size[a], view.stride[b] = source->stride[a];
    return give(kind, self, &view);
}

static Tensor *unfolded(Kind kind, Tensor *self, Tensor *source, int dim, long size, long step)
{
    View view;
    checkedDim(look(&view, self, source), dim);
    NEED(size > 0 && size <= view.size[dim], 3, "out of range");
    NEED(step > 0, 4, "invalid step");
    insertDim(&view, view.dims, size, view.stride[dim]);
    view.size[dim] = (view.size[dim] - size) / step + 1, view.stride[dim] *= step;
    return give(kind, self, &view);
}

static Tensor *expanded(Kind kind, Tensor *self, Tensor *source, THLongStorage *size)
{
    View view;
    look(&view, self, source);
    NEED(view.dims && size->size >= view.dims && size->size <= MTTH_MAX_DIM, 1,
         "cannot expand %s to %s", Tensor_sizeDesc(source).str, THLongStorage_sizeDesc(size).str);
    while (view.dims < size->size) insertDim(&view, 0, 1, 0);
    for (int d = 0; d < view.dims; d++) {
        if (view.size[d] == size->data[d]) continue;
        NEED(view.size[d] == 1, 1, "cannot expand %s to %s", Tensor_sizeDesc(source).str,
             THLongStorage_sizeDesc(size).str);
        view.size[d] = size->data[d], view.stride[d] = 0;
    }
    return give(kind, self, &view);
}

EACH_TYPE void Tensor_narrow(Kind kind, Tensor *self, Tensor *source, int dim, long first, long size)
{
    narrowed(kind, self, source, dim, first, size);
}

EACH_TYPE Tensor *Tensor_newNarrow(Kind kind, Tensor *source, int dim, long first, long size)
{
    return narrowed(kind, NULL, source, dim, first, size);
}

EACH_TYPE void Tensor_select(Kind kind, Tensor *self, Tensor *source, int dim, long index)
{
    selected(kind, self, source, dim, index);
}

EACH_TYPE Tensor *Tensor_newSelect(Kind kind, Tensor *source, int dim, long index)
{
    return selected(kind, NULL, source, dim, index);
}

EACH_TYPE void Tensor_transpose(Kind kind, Tensor *self, Tensor *source, int a, int b)
{
    transposed(kind, self, source, a, b);
}

EACH_TYPE Tensor *Tensor_newTranspose(Kind kind, Tensor *source, int a, int b)
{
    return transposed(kind, NULL, source, a, b);
}

EACH_TYPE void Tensor_unfold(Kind kind, Tensor *self, Tensor *source, int dim, long size, long step)
{
    unfolded(kind, self, source, dim, size, step);
}

EACH_TYPE Tensor *Tensor_newUnfold(Kind kind, Tensor *source, int dim, long size, long step)
{
    return unfolded(kind, NULL, source, dim, size, step);
}

EACH_TYPE void Tensor_expand(Kind kind, Tensor *self, Tensor *source, THLongStorage *size)
{
    expanded(kind, self, source, size);
}

EACH_TYPE Tensor *Tensor_newExpand(Kind kind, Tensor *source, THLongStorage *size)
{
    return expanded(kind, NULL, source, size);
}

EACH_TYPE Tensor *Tensor_newView(Kind kind, Tensor *source, THLongStorage *size)
{
    NEED(Tensor_isContiguous(source), 1, "input is not contiguous");
    THLongStorage *whole = THLongStorage_newInferSize(size, Tensor_nElement(source));
    Tensor *self = Tensor_newWithStorage(kind, source->storage, source->storageOffset, whole, NULL);
    Storage_free(LongKind, (Storage *) whole);
    return self;
}

EACH_TYPE void Tensor_squeeze(Kind kind, Tensor *self, Tensor *source)
{
    View view;
    look(&view, self, source);
    for (int d = view.dims; d--;)
        if (view.size[d] == 1 && view.dims > 1) dropDim(&view, d);
    give(kind, self, &view);
}

EACH_TYPE void Tensor_squeeze1d(Kind kind, Tensor *self, Tensor *source, int dim)
{
    View view;
    checkedDim(look(&view, self, source), dim);
    if (view.size[dim] == 1 && view.dims > 1) dropDim(&view, dim);
    give(kind, self, &view);
}

EACH_TYPE void Tensor_unsqueeze1d(Kind kind, Tensor *self, Tensor *source, int dim)
{
    View view;
    look(&view, self, source);
    NEED(view.dims > 0 && dim >= 0 && dim <= view.dims, 2, "dimension out of range");
    insertDim(&view, dim, 1, dim < view.dims ? view.size[dim] * view.stride[dim] : 1);
    give(kind, self, &view);
}
