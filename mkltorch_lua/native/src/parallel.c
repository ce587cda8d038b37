/* OpenMP regions, in which an error stops its own thread, and the others at their next barrier.
   The thread that began the region then raises it. */

typedef struct {
    int (*threadNumber)(void);
    void (*parallel)(void (*)(void *), void *, unsigned, unsigned);
    void (*barrier)(void), (*endLoop)(void);
} OpenMp;

typedef struct Region {
    const OpenMp *runtime;
    void (*body)(void *), *data;
    int failedAt; /* the number of the barrier that a failed thread went to, from 1 */
    char message[MESSAGE_BYTES];
} Region;

/* A process may have both GNU's runtime and Intel's; the extension's is the one with this function. */
static OpenMp runtimeOf(int (*threadNumber)(void))
{
    static __thread OpenMp known;
    if (known.parallel && known.threadNumber == threadNumber) return known;
    Dl_info place = {.dli_fname = "libgomp.so.1"};
    if (threadNumber) dladdr(threadNumber, &place);
    void *library = dlopen(place.dli_fname, RTLD_LAZY);
    if (!library) FAIL("cannot load OpenMP: %s", dlerror());
    return known = (OpenMp) {threadNumber, dlsym(library, "GOMP_parallel"),
                             dlsym(library, "GOMP_barrier"), dlsym(library, "GOMP_loop_end_nowait")};
}

enum { FAILED = 1, STOPPED };

static void runShare(void *data)
{
    Region *region = data;
    Guard guard = {.outer = thread.guard, .region = region};
    thread.guard = &guard;
    switch (_setjmp(guard.landing)) {
    case 0:
        region->body(region->data);
        region->runtime->barrier();
        break;
    case FAILED:
        if (THAtomicCompareAndSwap(&region->failedAt, 0, thread.guard->barriers + 1))
            strcpy(region->message, thread.message);
        region->runtime->barrier();
    }
    thread.guard = guard.outer;
}

PUBLIC void mtth_parallel(int (*threadNumber)(void), void (*body)(void *), void *data,
                          unsigned threads, unsigned flags)
{
    OpenMp runtime = runtimeOf(threadNumber);
    Region region;
    region.runtime = &runtime, region.body = body, region.data = data, region.failedAt = 0;
    runtime.parallel(runShare, &region, threads, flags);
    if (region.failedAt) FAIL("%s", region.message);
}

PUBLIC void mtth_barrier(int endsLoop)
{
    Guard *guard = thread.guard;
    if (!inRegion()) return;
    if (endsLoop) guard->region->runtime->endLoop();
    guard->region->runtime->barrier();
    if (THAtomicGet(&guard->region->failedAt) == ++guard->barriers) _longjmp(guard->landing, STOPPED);
}

PUBLIC int THGetNumCores(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

PUBLIC int THGetNumThreads(void) { return thread.threads ? thread.threads : THGetNumCores(); }

PUBLIC void THSetNumThreads(int count)
{
    thread.threads = THMax(count, 1);
    void *gnu = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *runtimes[] = {RTLD_DEFAULT, gnu};
    for (int i = 0; i < 1 + !!gnu; i++) {
        void (*set)(int) = dlsym(runtimes[i], "omp_set_num_threads");
        if (set) set(thread.threads);
    }
    if (gnu) dlclose(gnu);
}
