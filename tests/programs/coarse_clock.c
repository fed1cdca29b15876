/* With LD_PRELOAD, the clock ticks every TICK_NANOS and still reports its own resolution, as WSL2's may.
   PERCENT runs it faster or slower, which is how a processor of another speed would see it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifndef PERCENT
#define PERCENT 100
#endif

int clock_gettime(clockid_t clock, struct timespec *time) {
    static int (*real)(clockid_t, struct timespec *);
    if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
    int status = real(clock, time);
    if (clock == CLOCK_MONOTONIC) {
        long long nanos = (time->tv_sec * 1000000000LL + time->tv_nsec) / 10 * PERCENT / 10;
        nanos -= nanos % TICK_NANOS;
        *time = (struct timespec){nanos / 1000000000, nanos % 1000000000};
    }
    return status;
}

#ifdef ONE_THREAD_A_CORE
/* A coarse clock's batches are long. If a neighbour comes and goes within each, the timer rightly keeps none, so a test
   of their length has it take the core for its own: there is no hypervisor, and no second thread. */
int open64(const char *path, int flags, ...) {
    if (!strcmp(path, "/proc/cpuinfo") || strstr(path, "/smt/active")) {
        int file = memfd_create("", MFD_CLOEXEC);
        return pwrite(file, "0", 1, 0) == 1 ? file : -1;
    }
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
}
#endif
