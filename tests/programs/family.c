/* Makes dynamic calls as its arguments say: a number of calls, or a way to go on. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

static void nothing(void) {}
static void (*volatile method)(void) = nothing;

__attribute__((noinline)) static void *dispatch(void *count) {
    for (long left = (long)count; left; left--) method();
    return NULL;
}

static void *spin(void *unused) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 3;) dispatch((void *)100000);
    return unused;
}

int main(int count, char **arguments) {
    for (int next = 1; next < count; next++) {
        const char *word = arguments[next];
        char *child[] = {arguments[0], "50000", NULL};
        pthread_t thread;
        pid_t process;
        long calls;
        if (!strcmp(word, "thread")) {
            pthread_create(&thread, NULL, dispatch, (void *)300);
            pthread_join(thread, NULL);
        } else if (!strcmp(word, "fork")) {
            if (!fork()) return dispatch((void *)4000) != NULL;
            wait(NULL);
        } else if (!strcmp(word, "spawn")) {
            posix_spawn(&process, child[0], NULL, NULL, child, environ);
            wait(NULL);
        } else if (!strcmp(word, "exec")) {
            arguments[next] = arguments[0];
            execv(arguments[0], arguments + next);
        } else if (!strcmp(word, "read")) {
            if (scanf("%ld", &calls) != 1) return 9;
            dispatch((void *)calls);
        } else if (!strcmp(word, "say")) {
            printf("said %s\n", arguments[++next]);
            fflush(stdout);
        } else if (!strcmp(word, "spin")) {
            pthread_create(&thread, NULL, spin, NULL);
            pthread_join(thread, NULL);
        } else if (!strcmp(word, "pause")) {
            pause();
        } else if (!strcmp(word, "avx-512")) {
            __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0");
        } else if (!strcmp(word, "fail")) {
            return 3;
        } else {
            dispatch((void *)atol(word));
        }
    }
}
