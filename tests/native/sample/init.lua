local ffi = require 'ffi'
local sample = require 'libsample'

ffi.cdef [[
double sample_first(THDoubleTensor *x);
void sample_grow(THDoubleTensor *x, long size);
void sample_axpy(THDoubleTensor *y, double a, THDoubleTensor *x);
void sample_sums(THDoubleTensor *result, THDoubleTensor *x);
float sample_many(int, int, int, int, int, int, int, long, float, double, double, double, double,
                  double, double, double, double, char);
void sample_poison(THDoubleTensor *x);
void sample_rows(THDoubleTensor *sums, THDoubleTensor *x);
int sample_released(void);
THDoubleStorage *sample_foreign(void);
void sample_callBack(void (*)(void));
int sample_destroyed(void);
void sample_throw(int how);
]]
sample.C = ffi.load(package.searchpath('libsample', package.cpath))

return sample
