/* Functions of one number that C lacks. */
#ifndef MKLTORCH_MATH_H
#define MKLTORCH_MATH_H
#include <math.h>

#define MTTH_SCALARS(T, f) \
    static __inline__ T TH_sigmoid##f(T x) { return 1 / (1 + exp##f(-x)); } \
    static __inline__ T TH_rsqrt##f(T x) { return 1 / sqrt##f(x); } \
    static __inline__ T TH_frac##f(T x) { return x - trunc##f(x); } \
    static __inline__ T TH_lerp##f(T from, T to, T share) { return from + share * (to - from); }
MTTH_SCALARS(double, )
MTTH_SCALARS(float, f)

#endif
