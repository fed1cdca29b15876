/* A process with a heap that takes a while to weigh. It makes one long call, and succeeds if that gave the right result.
 *
 *     stalled write    writes 16 MiB to its standard output, which the test reads when it likes
 *     stalled read     reads its standard input to the end
 *     stalled epoll    waits for three seconds, in vain
 *     stalled signals  has a busy sibling, and checks that each signal to the process reaches the main thread
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BLOCKS = 300000, SIZE = 16 << 20, TIMEOUT_MS = 3000, SIGNALS = 300 };

static char output[SIZE];
static void *volatile latest_block;
static int answers[2];
static pid_t sender;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static bool times_out(void) {
    struct epoll_event event;
    double start = now_ms();
    return epoll_wait(epoll_create1(0), &event, 1, TIMEOUT_MS) == 0 && now_ms() - start >= TIMEOUT_MS;
}

static void answer(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    bool is_as_sent = info->si_code == SI_USER && info->si_pid == sender;
    if (syscall(SYS_gettid) != getpid() || !is_as_sent || write(answers[1], "", 1) != 1) _exit(1);
}

static void *spin(void *unused) {
    for (;;) __asm__ volatile("");
    return unused;
}

static bool takes_signals_on_main_thread(void) {
    /* Without SA_NODEFER, a signal that came before the previous handler had returned would go to the sibling. */
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER}, NULL);
    int start[2], end[2];
    char byte;
    if (pipe(answers) != 0 || pipe(start) != 0 || pipe(end) != 0) return false;
    sender = fork();
    if (sender == 0) {
        close(answers[1]);
        if (read(start[0], &byte, 1) != 1) _exit(1);
        for (int count = 0; count < SIGNALS; count++) {
            usleep(700);
            kill(getppid(), SIGUSR1);
            if (read(answers[0], &byte, 1) != 1) _exit(1);
        }
        _exit(write(end[1], "", 1) != 1);
    }
    pthread_t sibling;
    pthread_create(&sibling, NULL, spin, NULL);
    return write(start[1], "", 1) == 1 && read(end[0], &byte, 1) == 1;
}

int main(int count, char **words) {
    if (count != 2) return 2;
    if (strcmp(words[1], "signals") == 0) return !takes_signals_on_main_thread();
    /* Under Yama, only a process that asks for it may be traced by one that isn't its ancestor. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (int block = 0; block < BLOCKS; block++) latest_block = malloc(40);
    if (write(STDOUT_FILENO, "\n", 1) != 1) return 2;
    if (strcmp(words[1], "write") == 0) return write(STDOUT_FILENO, output, SIZE) != SIZE;
    if (strcmp(words[1], "epoll") == 0) return !times_out();
    return read(STDIN_FILENO, output, 1) != 0;
}
