/* Raising errors. Every way from Lua into an extension sets a guard, which receives them. */

__thread Thread thread;

static __attribute__((noreturn)) void deliver(int position, const char *message)
{
    if (position && thread.onArgError) thread.onArgError(position, message, thread.argErrorData);
    if (!position && thread.onError) thread.onError(message, thread.errorData);
    Guard *guard = thread.guard;
    if (guard && guard->L) {
        if (position) luaL_argerror(guard->L, position, message);
        luaL_error(guard->L, "%s", message);
    }
    if (position) snprintf(thread.message, MESSAGE_BYTES, "bad argument #%d (%s)", position, message);
    else snprintf(thread.message, MESSAGE_BYTES, "%s", message);
    if (!guard) {
        fprintf(stderr, "error in a thread that an extension started: %s\n", thread.message);
        exit(1);
    }
    /* C++ allows no exception to leave an OpenMP region. Elsewhere, this runs its destructors. */
    if (!guard->region) {
        thread.exception = (struct _Unwind_Exception) {.exception_class = OUR_EXCEPTION};
        _Unwind_RaiseException(&thread.exception);
    }
    _longjmp(guard->landing, 1);
}

static void word(char *message, const char *file, int line, const char *format, va_list values)
{
    int length = vsnprintf(message, MESSAGE_BYTES, format, values);
    if (file && length >= 0 && length < MESSAGE_BYTES) {
        const char *name = strrchr(file, '/');
        snprintf(message + length, MESSAGE_BYTES - length, " at %s:%d", name ? name + 1 : file, line);
    }
}

#define WORD(message, file, line, format) \
    char message[MESSAGE_BYTES]; \
    va_list values; \
    va_start(values, format); \
    word(message, file, line, format, values); \
    va_end(values)

INTERNAL __attribute__((noreturn, cold)) void failWith(int position, const char *file, int line,
                                                       const char *format, ...)
{
    WORD(message, file, line, format);
    deliver(position, message);
}

PUBLIC void _THError(const char *file, int line, const char *format, ...)
{
    WORD(message, file, line, format);
    deliver(0, message);
}

PUBLIC void _THArgCheck(const char *file, int line, int holds, int position, const char *format, ...)
{
    if (holds) return;
    WORD(message, file, line, format);
    deliver(position, message);
}

PUBLIC void _THAssertionFailed(const char *file, int line, const char *claim, const char *format, ...)
{
    WORD(message, NULL, 0, format);
    failWith(0, file, line, "Assertion `%s' failed. %s", claim, message);
}

PUBLIC void THSetErrorHandler(THErrorHandlerFunction handler, void *data)
{
    thread.onError = handler, thread.errorData = data;
}

PUBLIC void THSetArgErrorHandler(THArgErrorHandlerFunction handler, void *data)
{
    thread.onArgError = handler, thread.argErrorData = data;
}

/* The threads of an OpenMP region must not touch the Lua state, even to raise an error. */
static int inRegion(void) { return thread.guard && thread.guard->region; }

PUBLIC int mtth_error(lua_State *L, const char *format, ...)
{
    if (inRegion()) {
        WORD(message, NULL, 0, format);
        deliver(0, message);
    }
    va_list values;
    va_start(values, format);
    luaL_where(L, 1);
    lua_pushvfstring(L, format, values);
    va_end(values);
    lua_concat(L, 2);
    return lua_error(L);
}

PUBLIC int mtth_argerror(lua_State *L, int position, const char *message)
{
    if (inRegion()) deliver(position, message);
    return luaL_argerror(L, position, message);
}

PUBLIC THDescBuff _THSizeDesc(const long *size, long dims)
{
    THDescBuff text = {"["};
    int length = 1;
    for (long d = 0; d < dims && length < TH_DESC_BUFF_LEN; d++)
        length += snprintf(text.str + length, TH_DESC_BUFF_LEN - length, d ? " x %ld" : "%ld", size[d]);
    if (length < TH_DESC_BUFF_LEN - 1) strcpy(text.str + length, "]");
    else strcpy(text.str + TH_DESC_BUFF_LEN - sizeof "...]", "...]");
    return text;
}

PUBLIC void mtth_mismatch(const char *file, int line, const char *xName, const void *x,
                          const char *yName, const void *y)
{
    failWith(0, file, line, "inconsistent tensor size: %s is %s and %s is %s",
             xName, Tensor_sizeDesc(x).str, yName, Tensor_sizeDesc(y).str);
}

PUBLIC void mtth_checkLines(const char *file, int line, const char *xName, const void *x,
                            const char *yName, const void *y, int dim)
{
    const Tensor *a = x, *b = y;
    if (dim < 0 || dim >= a->nDimension)
        failWith(0, file, line, "invalid dimension %d of a %dD tensor", dim + 1, a->nDimension);
    int fits = a->nDimension == b->nDimension;
    for (int d = 0; fits && d < a->nDimension; d++) fits = d == dim || a->size[d] == b->size[d];
    if (!fits) mtth_mismatch(file, line, xName, x, yName, y);
}
