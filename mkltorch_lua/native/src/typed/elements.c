/* Elements of storages and tensors. Compiled for each type. */

PUBLIC real THStorage_(get)(const THStorage *self, ptrdiff_t at)
{
    NEED(at >= 0 && at < self->size, 2, "out of bounds");
    return self->data[at];
}

PUBLIC void THStorage_(set)(THStorage *self, ptrdiff_t at, real value)
{
    NEED(at >= 0 && at < self->size, 2, "out of bounds");
    self->data[at] = value;
}

PUBLIC void THVector_(fill)(real *x, real value, ptrdiff_t count)
{
    static const real zero;
    if (count > 0 && !memcmp(&value, &zero, sizeof value)) memset(x, 0, count * sizeof value);
    else for (ptrdiff_t i = 0; i < count; i++) x[i] = value;
}

PUBLIC void THStorage_(fill)(THStorage *self, real value) { THVector_(fill)(self->data, value, self->size); }

PUBLIC void THTensor_(fill)(THTensor *self, real value)
{
    TH_TENSOR_APPLY(real, self, {
        if (self_stride == 1) {
            THVector_(fill)(self_data, value, self_size);
            break;
        }
        *self_data = value;
    })
}

PUBLIC void THTensor_(zero)(THTensor *self) { THTensor_(fill)(self, (real) {0}); }
