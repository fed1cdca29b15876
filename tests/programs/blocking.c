/* Makes a table of blocking system calls, and prints for each whether it gave the result that it gives alone.
 *
 *     blocking [busy] [together] [noisy] [CASE...]
 *
 * `busy` adds a thread that spins. `together` runs all the cases at once, each in a thread. With `noisy`, an ignored
 * signal keeps coming during each call, which only a traced process can notice. Without a CASE, all of them run.
 *
 * The other end of each pipe or socket is a child process, so the program has one thread unless it is told otherwise. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum {
    SIZE = 1 << 20,
    /* A transfer takes this many steps, with a pause before each. */
    STEPS = 16,
    STEP_MS = 4,
    TIMEOUT_MS = 80,
    NOISE_MS = 20,
    /* When all the cases run at once, their noise ends after this long. On a busy machine it would otherwise come faster
     * than a tracer can serve it, and no thread would get any further. */
    SHORT_NOISE_MS = 200,
    /* A timeout that each signal restarts lasts until the noise ends. So does a call that is wrongly continued. */
    PATIENCE_MS = 30000,
    /* `weigh` counts a process whenever it has grown and then pauses. */
    GROWTH_BYTES = 192 << 10,
    UNAVAILABLE = -9999,
};

static bool is_together, is_noisy;
static unsigned char pattern[SIZE];
static const struct timespec TIMEOUT = {0, TIMEOUT_MS * 1000000L};

/* What went wrong in this thread's case, apart from its result. */
static __thread const char *fault;
static __thread double call_ms;
static __thread volatile sig_atomic_t signals_handled;

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void pause_ms(int milliseconds) { poll(NULL, 0, milliseconds); }

static void require(bool holds, const char *otherwise) {
    if (!holds && !fault) fault = otherwise;
}

/* ---- Child processes ---- */

/* Forks a child that keeps only the descriptor `kept`, so that it holds no other case's pipe open. */
static pid_t start_child(int kept) {
    pid_t child = fork();
    if (child != 0) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int other = 0; other < 512; other++) {
        if (other != kept) close(other);
    }
    return 0;
}

static void end_child(pid_t child) {
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

/* Starts a child that keeps sending a signal to this process, or to this very thread if each case has its own. */
static pid_t start_signaller(int signal, int period_ms, int duration_ms) {
    pid_t process = getpid();
    pid_t thread = syscall(SYS_gettid);
    pid_t child = start_child(-1);
    if (child != 0) return child;
    for (double end = now_ms() + duration_ms; now_ms() < end;) {
        pause_ms(period_ms);
        if (is_together) syscall(SYS_tgkill, process, thread, signal);
        else kill(process, signal);
    }
    _exit(0);
}

/* Starts a child that slowly reads to the end, and succeeds if that was the first `size` bytes of the pattern. */
static pid_t start_reader(int input, long size) {
    pid_t child = start_child(input);
    if (child != 0) {
        close(input);
        return child;
    }
    unsigned char piece[4096];
    long total = 0;
    long next_pause = 0;
    for (long count; (count = read(input, piece, sizeof piece)) > 0; total += count) {
        if (total + count > size || memcmp(piece, pattern + total, count) != 0) _exit(1);
        if (total >= next_pause) {
            pause_ms(STEP_MS);
            next_pause += size / STEPS;
        }
    }
    _exit(total != size);
}

static void finish_reader(pid_t reader, int output) {
    /* A child of another case may hold a copy for a moment, which only delays the end. */
    close(output);
    int status;
    waitpid(reader, &status, 0);
    require(status == 0, "the reader got other bytes");
}

/* Starts a child that slowly writes the first `size` bytes of the pattern, and keeps its end open. */
static pid_t start_writer(int output, long size) {
    pid_t child = start_child(output);
    if (child != 0) {
        close(output);
        return child;
    }
    for (long step = size / STEPS, total = 0; total < size; total += step) {
        pause_ms(STEP_MS);
        if (write(output, pattern + total, step) != step) _exit(1);
    }
    pause_ms(PATIENCE_MS);
    _exit(0);
}

/* ---- The call under test ---- */

/* Makes a system call, and checks that it preserves the registers of its arguments. An error is a negative errno. */
static long checked_call(long number, const long given[6]) {
    register long rdi __asm__("rdi") = given[0];
    register long rsi __asm__("rsi") = given[1];
    register long rdx __asm__("rdx") = given[2];
    register long r10 __asm__("r10") = given[3];
    register long r8 __asm__("r8") = given[4];
    register long r9 __asm__("r9") = given[5];
    long result = number;
    __asm__ volatile("syscall"
                     : "+a"(result), "+r"(rdi), "+r"(rsi), "+r"(rdx), "+r"(r10), "+r"(r8), "+r"(r9)
                     :
                     : "rcx", "r11", "memory");
    const long kept[6] = {rdi, rsi, rdx, r10, r8, r9};
    require(memcmp(kept, given, sizeof kept) == 0, "its registers changed");
    return result;
}

static long watched_call(long number, const long arguments[6]) {
    pid_t noise = is_noisy ? start_signaller(SIGWINCH, NOISE_MS, is_together ? SHORT_NOISE_MS : PATIENCE_MS) : 0;
    void *growth = mmap(NULL, GROWTH_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(growth, 1, GROWTH_BYTES);
    double start = now_ms();
    long result = checked_call(number, arguments);
    call_ms = now_ms() - start;
    require(call_ms < PATIENCE_MS * 0.8, "it took far too long");
    if (noise) end_child(noise);
    return result;
}

#define CALL(name, ...) watched_call(SYS_##name, (const long[6]){__VA_ARGS__})
#define AT(pointer) ((long)(pointer))

/* ---- Channels ---- */

enum kind { PIPE, UNIX, TCP, DATAGRAMS, TERMINAL };

struct channel {
    int input, output;
};

static struct channel open_tcp(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int output = socket(AF_INET, SOCK_STREAM, 0);
    int buffer_bytes = 128 << 10;
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    setsockopt(output, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
    bind(listener, (struct sockaddr *)&address, length);
    listen(listener, 1);
    getsockname(listener, (struct sockaddr *)&address, &length);
    connect(output, (struct sockaddr *)&address, length);
    int input = accept(listener, NULL, NULL);
    close(listener);
    return (struct channel){input, output};
}

static struct channel open_terminal(void) {
    int input = posix_openpt(O_RDWR | O_NOCTTY);
    char name[64];
    unlockpt(input);
    ptsname_r(input, name, sizeof name);
    int output = open(name, O_RDWR | O_NOCTTY);
    struct termios modes;
    tcgetattr(output, &modes);
    cfmakeraw(&modes);
    tcsetattr(output, TCSANOW, &modes);
    return (struct channel){input, output};
}

static struct channel open_channel(enum kind kind) {
    if (kind == TCP) return open_tcp();
    if (kind == TERMINAL) return open_terminal();
    int ends[2];
    if (kind == PIPE) require(pipe(ends) == 0, "there is no pipe");
    else socketpair(AF_UNIX, kind == UNIX ? SOCK_STREAM : SOCK_DGRAM, 0, ends);
    return (struct channel){ends[0], ends[1]};
}

static void close_channel(struct channel channel) {
    close(channel.input);
    close(channel.output);
}

static void set_timeout(int socket, int option) {
    struct timeval timeout = {0, TIMEOUT_MS * 1000};
    setsockopt(socket, SOL_SOCKET, option, &timeout, sizeof timeout);
}

/* Describes a buffer of SIZE bytes in four uneven parts, of which one is empty. */
static void split(unsigned char *buffer, struct iovec parts[4]) {
    parts[0] = (struct iovec){buffer, 1000};
    parts[1] = (struct iovec){buffer + 1000, SIZE / 2 - 1000};
    parts[2] = (struct iovec){buffer + SIZE / 2, 0};
    parts[3] = (struct iovec){buffer + SIZE / 2, SIZE / 2};
}

/* Returns memory that `weigh` doesn't count. */
static unsigned char *shared_buffer(long size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static int file_of_pattern(void) {
    int file = memfd_create("pattern", 0);
    require(pwrite(file, pattern, SIZE, 0) == SIZE, "there is no file");
    return file;
}

/* ---- Long transfers ---- */

enum form { PLAIN, VECTOR, POSITIONED, SOCKET, MESSAGE, MESSAGES, FROM_FILE, SPLICED };

/* Returns the bytes of both messages, if the call has transferred two. */
static long bytes_of_messages(long result, const struct mmsghdr messages[2]) {
    return result == 2 ? (long)messages[0].msg_len + messages[1].msg_len : result;
}

static long send_all(int kind, int form) {
    struct channel channel = open_channel(kind);
    int output = channel.output;
    pid_t reader = start_reader(channel.input, SIZE);
    struct iovec parts[4], parts_before[4];
    split(pattern, parts);
    split(pattern, parts_before);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    struct mmsghdr messages[2] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}},
                                  {.msg_hdr = {.msg_iov = parts + 2, .msg_iovlen = 2}}};
    long result = 0;
    if (form == PLAIN) result = CALL(write, output, AT(pattern), SIZE);
    if (form == VECTOR) result = CALL(writev, output, AT(parts), 4);
    if (form == POSITIONED) result = CALL(pwritev2, output, AT(parts), 4, -1);
    if (form == SOCKET) result = CALL(sendto, output, AT(pattern), SIZE);
    if (form == MESSAGE) result = CALL(sendmsg, output, AT(&message));
    if (form == MESSAGES) result = bytes_of_messages(CALL(sendmmsg, output, AT(messages), 2), messages);
    if (form == FROM_FILE) {
        int file = file_of_pattern();
        off_t offset = 0;
        /* It asks for more than the file has. */
        result = CALL(sendfile, output, file, AT(&offset), 2 * SIZE);
        require(offset == result, "its offset is wrong");
        close(file);
    }
    if (form == SPLICED) {
        struct channel source = open_channel(PIPE);
        if (fcntl(source.output, F_SETPIPE_SZ, SIZE) < 0) result = UNAVAILABLE;
        else if (write(source.output, pattern, SIZE) == SIZE) result = CALL(splice, source.input, 0, output, 0, 2 * SIZE);
        close_channel(source);
    }
    require(memcmp(parts, parts_before, sizeof parts) == 0 && message.msg_iov == parts, "its iovecs changed");
    finish_reader(reader, output);
    return result;
}

static long receive_all(int kind, int form) {
    struct channel channel = open_channel(kind);
    int input = channel.input;
    pid_t writer = start_writer(channel.output, SIZE);
    unsigned char *buffer = shared_buffer(SIZE);
    struct iovec parts[4];
    split(buffer, parts);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    long result = 0;
    if (form == SOCKET) result = CALL(recvfrom, input, AT(buffer), SIZE, MSG_WAITALL);
    if (form == MESSAGE) result = CALL(recvmsg, input, AT(&message), MSG_WAITALL);
    require(memcmp(buffer, pattern, SIZE) == 0, "it got other bytes");
    end_child(writer);
    munmap(buffer, SIZE);
    close(input);
    return result;
}

static long receive_datagrams(int kind, int size) {
    struct channel channel = open_channel(kind);
    pid_t writer = start_writer(channel.output, STEPS * size);
    unsigned char buffer[STEPS * size];
    struct iovec parts[STEPS];
    struct mmsghdr messages[STEPS];
    for (int index = 0; index < STEPS; index++) {
        parts[index] = (struct iovec){buffer + index * size, size};
        messages[index] = (struct mmsghdr){.msg_hdr = {.msg_iov = &parts[index], .msg_iovlen = 1}};
    }
    long result = CALL(recvmmsg, channel.input, AT(messages), STEPS);
    require(memcmp(buffer, pattern, sizeof buffer) == 0, "it got other bytes");
    /* An interrupted `recvmmsg` leaves its error for the next call. */
    require(recv(channel.input, buffer, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN, "it left an error");
    end_child(writer);
    close(channel.input);
    return result;
}

enum source { ZERO, URANDOM, GETRANDOM, COPY };

/* These calls never sleep, and still give up on any signal. */
static long generate(int source, int size) {
    unsigned char *buffer = shared_buffer(size);
    int input = source == COPY ? memfd_create("input", 0) : open(source == ZERO ? "/dev/zero" : "/dev/urandom", O_RDONLY);
    long result;
    if (source == COPY) {
        int output = memfd_create("output", 0);
        require(ftruncate(input, size) == 0, "there is no file");
        result = CALL(copy_file_range, input, 0, output, 0, size);
        require(lseek(output, 0, SEEK_CUR) == result, "its offset is wrong");
        close(output);
    } else {
        result = source == GETRANDOM ? CALL(getrandom, AT(buffer), size) : CALL(read, input, AT(buffer), size);
    }
    munmap(buffer, size);
    close(input);
    return result;
}

/* ---- Calls that are short by nature, and would block if they were continued ---- */

static long read_what_is_there(int kind, int size) {
    struct channel channel = open_channel(kind);
    pid_t writer = start_child(channel.output);
    if (writer == 0) {
        pause_ms(TIMEOUT_MS);
        if (write(channel.output, pattern, size) == size) pause_ms(PATIENCE_MS);
        _exit(0);
    }
    close(channel.output);
    unsigned char buffer[4096];
    long result = CALL(read, channel.input, AT(buffer), sizeof buffer);
    end_child(writer);
    close(channel.input);
    return result;
}

/* Makes short calls one after another, so that some of them are caught as they return. Returns the wrong results. */
static long many_short_calls(int kind, int size) {
    struct channel channel = open_channel(kind);
    fcntl(channel.output, F_SETFL, O_NONBLOCK);
    unsigned char *buffer = shared_buffer(SIZE);
    long wrong = 0;
    for (double end = now_ms() + TIMEOUT_MS; now_ms() < end;) {
        long written = checked_call(SYS_write, (const long[6]){channel.output, AT(pattern), size});
        long received = checked_call(SYS_read, (const long[6]){channel.input, AT(buffer), SIZE});
        wrong += received != written || memcmp(buffer, pattern, received) != 0;
    }
    munmap(buffer, SIZE);
    close_channel(channel);
    return wrong;
}

static long normalised(long count) { return count > 0 && count < SIZE ? 1 : count; }

/* The reader goes away. A socket then returns the count so far, and raises no SIGPIPE. */
static long write_until_closed(int kind, int delay_ms) {
    struct channel channel = open_channel(kind);
    pid_t reader = start_child(channel.input);
    if (reader == 0) {
        poll(&(struct pollfd){channel.input, POLLIN, 0}, 1, -1);
        pause_ms(delay_ms);
        _exit(0);
    }
    close(channel.input);
    long result = CALL(write, channel.output, AT(pattern), SIZE);
    waitpid(reader, NULL, 0);
    close(channel.output);
    return normalised(result);
}

/* ---- Timeouts ---- */

static long timed_out(long result) {
    /* A socket's timeout is counted in the kernel's ticks, of up to 10 ms. */
    require(call_ms >= TIMEOUT_MS - 10, "its timeout was cut short");
    return result == -ENOSYS || result == -EPERM ? UNAVAILABLE : result;
}

enum wait { EPOLL, EPOLL_MASKED, EPOLL_FINE, SIGNAL, SEMAPHORE, POLL, PPOLL, SELECT, SLEEP, FUTEX };

static long wait_in_vain(int wait, int unused) {
    (void)unused;
    int epoll = epoll_create1(0);
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    sigset_t usual;
    pthread_sigmask(SIG_BLOCK, NULL, &usual);
    struct timespec left = TIMEOUT;
    struct timeval interval = {0, TIMEOUT_MS * 1000};
    int word = 0;
    long result = 0;
    if (wait == EPOLL) result = CALL(epoll_wait, epoll, AT(&event), 1, TIMEOUT_MS);
    if (wait == EPOLL_MASKED) result = CALL(epoll_pwait, epoll, AT(&event), 1, TIMEOUT_MS, AT(&usual), 8);
    if (wait == EPOLL_FINE) result = CALL(epoll_pwait2, epoll, AT(&event), 1, AT(&TIMEOUT));
    if (wait == SIGNAL) result = CALL(rt_sigtimedwait, AT(&none), 0, AT(&TIMEOUT), 8);
    if (wait == POLL) result = CALL(poll, 0, 0, TIMEOUT_MS);
    if (wait == PPOLL) result = CALL(ppoll, 0, 0, AT(&left));
    if (wait == SELECT) result = CALL(select, 0, 0, 0, 0, AT(&interval));
    if (wait == SLEEP) result = CALL(nanosleep, AT(&TIMEOUT));
    if (wait == FUTEX) result = CALL(futex, AT(&word), FUTEX_WAIT_PRIVATE, 0, AT(&TIMEOUT));
    if (wait == SEMAPHORE) {
        int semaphore = semget(IPC_PRIVATE, 1, 0600);
        if (semaphore < 0) result = UNAVAILABLE;
        else result = CALL(semtimedop, semaphore, AT(&((struct sembuf){0, -1, 0})), 1, AT(&TIMEOUT));
        semctl(semaphore, 0, IPC_RMID);
    }
    close(epoll);
    return timed_out(result);
}

/* Waits for two events, of which `ready` come at once and no others do. */
static long wait_for_aio(int number, int ready) {
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 2, &context) != 0) return UNAVAILABLE;
    int file = open("/dev/null", O_WRONLY);
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE, .aio_fildes = file, .aio_buf = AT(pattern), .aio_nbytes = 1};
    syscall(SYS_io_submit, context, ready, &(struct iocb *){&request});
    struct io_event events[2];
    long result = watched_call(number, (const long[6]){context, 2, 2, AT(events), AT(&TIMEOUT)});
    syscall(SYS_io_destroy, context);
    close(file);
    return timed_out(result);
}

/* Submits `submissions` polls that nothing will satisfy, and waits for one to complete. */
static long wait_for_ring(int submissions, int unused) {
    (void)unused;
    struct io_uring_params layout = {0};
    int ring = syscall(SYS_io_uring_setup, 1, &layout);
    if (ring < 0 || !(layout.features & IORING_FEAT_EXT_ARG)) return UNAVAILABLE;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    char *queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry = mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_POLL_ADD, .fd = timer, .poll_events = POLLIN};
    *(unsigned *)(queue + layout.sq_off.tail) = submissions;
    struct io_uring_getevents_arg wait = {.ts = AT(&TIMEOUT)};
    long flags = IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG;
    /* The ring stays open, since closing it would interrupt a later call of this thread. */
    return timed_out(CALL(io_uring_enter, ring, submissions, 1, flags, AT(&wait), sizeof wait));
}

/* Waits for more bytes than the `ready` ones that there will ever be. */
static long receive_in_vain(int kind, int ready) {
    struct channel channel = open_channel(kind);
    set_timeout(channel.input, SO_RCVTIMEO);
    require(write(channel.output, pattern, ready) == ready, "nothing was sent");
    unsigned char buffer[4096];
    long result = CALL(recvfrom, channel.input, AT(buffer), sizeof buffer, MSG_WAITALL);
    close_channel(channel);
    return timed_out(result);
}

static long send_in_vain(int kind, int is_full) {
    struct channel channel = open_channel(kind);
    set_timeout(channel.output, SO_SNDTIMEO);
    while (is_full && send(channel.output, pattern, SIZE, MSG_DONTWAIT) > 0) {}
    long result = CALL(write, channel.output, AT(pattern), SIZE);
    close_channel(channel);
    return timed_out(normalised(result));
}

static long accept_in_vain(int family, int unused) {
    (void)unused;
    int listener = socket(family, SOCK_STREAM, 0);
    /* An address of this length asks for any free abstract name. */
    bind(listener, &(struct sockaddr){.sa_family = family}, sizeof(sa_family_t));
    listen(listener, 1);
    set_timeout(listener, SO_RCVTIMEO);
    long result = CALL(accept, listener);
    close(listener);
    return timed_out(result);
}

/* ---- Signals ---- */

/* One child ends during the wait, with a SIGCHLD that nobody handles. Then a timer gives the wait its event. */
static long outlast_child(int timeout_ms, int unused) {
    (void)unused;
    int epoll = epoll_create1(0);
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value = TIMEOUT}, NULL);
    pid_t child = start_child(-1);
    if (child == 0) {
        pause_ms(TIMEOUT_MS / 2);
        _exit(0);
    }
    long result = CALL(epoll_wait, epoll, AT(&event), 1, timeout_ms);
    waitpid(child, NULL, 0);
    close(timer);
    close(epoll);
    return result;
}

static void count_signal(int signal) {
    (void)signal;
    signals_handled++;
}

enum victim { ENDLESS_EPOLL, LONG_EPOLL, FULL_PIPE, EMPTY_PIPE };

/* Nothing but a signal with a handler ends these calls. */
static long be_interrupted(int victim, int unused) {
    (void)unused;
    struct channel channel = open_channel(PIPE);
    int epoll = epoll_create1(0);
    struct epoll_event event;
    signals_handled = 0;
    pid_t signaller = start_signaller(SIGUSR1, TIMEOUT_MS, PATIENCE_MS);
    long result = 0;
    if (victim == ENDLESS_EPOLL) result = CALL(epoll_wait, epoll, AT(&event), 1, -1);
    if (victim == LONG_EPOLL) result = CALL(epoll_wait, epoll, AT(&event), 1, PATIENCE_MS);
    if (victim == EMPTY_PIPE) result = CALL(read, channel.input, AT(&event), 1);
    if (victim == FULL_PIPE) {
        result = CALL(write, channel.output, AT(pattern), SIZE);
        require(result == fcntl(channel.output, F_GETPIPE_SZ), "its count isn't what the pipe holds");
    }
    kill(signaller, SIGKILL);
    while (waitpid(signaller, NULL, 0) < 0 && errno == EINTR) {}
    require(signals_handled > 0, "no handler ran");
    close(epoll);
    close_channel(channel);
    return normalised(result);
}

/* ---- The table ---- */

static struct test_case {
    const char *name;
    long (*run)(int, int);
    int first, second;
    long expected;
} cases[] = {
    {"write-pipe", send_all, PIPE, PLAIN, SIZE},
    {"write-unix", send_all, UNIX, PLAIN, SIZE},
    {"write-tcp", send_all, TCP, PLAIN, SIZE},
    {"write-terminal", send_all, TERMINAL, PLAIN, SIZE},
    {"writev-pipe", send_all, PIPE, VECTOR, SIZE},
    {"pwritev2-pipe", send_all, PIPE, POSITIONED, SIZE},
    {"sendto-tcp", send_all, TCP, SOCKET, SIZE},
    {"sendmsg-unix", send_all, UNIX, MESSAGE, SIZE},
    {"sendmmsg-unix", send_all, UNIX, MESSAGES, SIZE},
    {"sendfile-unix", send_all, UNIX, FROM_FILE, SIZE},
    {"splice-unix", send_all, UNIX, SPLICED, SIZE},
    {"recvfrom-tcp", receive_all, TCP, SOCKET, SIZE},
    {"recvmsg-unix", receive_all, UNIX, MESSAGE, SIZE},
    {"recvmmsg-datagrams", receive_datagrams, DATAGRAMS, 100, STEPS},
    {"read-zero", generate, ZERO, 32 * SIZE, 32 * SIZE},
    {"read-urandom", generate, URANDOM, 8 * SIZE, 8 * SIZE},
    {"getrandom", generate, GETRANDOM, 8 * SIZE, 8 * SIZE},
    {"copy_file_range", generate, COPY, 32 * SIZE, 32 * SIZE},
    {"short-read-pipe", read_what_is_there, PIPE, 10, 10},
    {"short-read-tcp", read_what_is_there, TCP, 10, 10},
    {"short-calls-pipe", many_short_calls, PIPE, SIZE, 0},
    {"short-calls-unix", many_short_calls, UNIX, 10, 0},
    {"short-write-closed", write_until_closed, UNIX, TIMEOUT_MS, 1},
    {"epoll_wait", wait_in_vain, EPOLL, 0, 0},
    {"epoll_pwait", wait_in_vain, EPOLL_MASKED, 0, 0},
    {"epoll_pwait2", wait_in_vain, EPOLL_FINE, 0, 0},
    {"sigtimedwait", wait_in_vain, SIGNAL, 0, -EAGAIN},
    {"semtimedop", wait_in_vain, SEMAPHORE, 0, -EAGAIN},
    {"poll", wait_in_vain, POLL, 0, 0},
    {"ppoll", wait_in_vain, PPOLL, 0, 0},
    {"select", wait_in_vain, SELECT, 0, 0},
    {"nanosleep", wait_in_vain, SLEEP, 0, 0},
    {"futex", wait_in_vain, FUTEX, 0, -ETIMEDOUT},
    {"io_getevents", wait_for_aio, SYS_io_getevents, 0, 0},
    {"io_getevents-partial", wait_for_aio, SYS_io_getevents, 1, 1},
    {"io_pgetevents", wait_for_aio, SYS_io_pgetevents, 0, 0},
    {"io_uring_enter", wait_for_ring, 0, 0, -ETIME},
    {"io_uring_enter-submit", wait_for_ring, 1, 0, 1},
    {"rcvtimeo", receive_in_vain, TCP, 0, -EAGAIN},
    {"rcvtimeo-partial", receive_in_vain, UNIX, 10, 10},
    {"sndtimeo", send_in_vain, UNIX, true, -EAGAIN},
    {"sndtimeo-partial-unix", send_in_vain, UNIX, false, 1},
    {"sndtimeo-partial-tcp", send_in_vain, TCP, false, 1},
    {"accept", accept_in_vain, AF_UNIX, 0, -EAGAIN},
    {"child-exits", outlast_child, -1, 0, 1},
    {"child-exits-timed", outlast_child, PATIENCE_MS, 0, 1},
    {"handler-epoll", be_interrupted, ENDLESS_EPOLL, 0, -EINTR},
    {"handler-epoll-timed", be_interrupted, LONG_EPOLL, 0, -EINTR},
    {"handler-write", be_interrupted, FULL_PIPE, 0, 1},
    {"handler-read", be_interrupted, EMPTY_PIPE, 0, -EINTR},
};

enum { CASES = sizeof cases / sizeof *cases };

static void *run_case(void *untyped) {
    const struct test_case *test = untyped;
    fault = NULL;
    long result = test->run(test->first, test->second);
    if (result == UNAVAILABLE) printf("case %s: unavailable\n", test->name);
    else if (result != test->expected) printf("case %s: WRONG: %ld instead of %ld\n", test->name, result, test->expected);
    else if (fault) printf("case %s: WRONG: %s\n", test->name, fault);
    else printf("case %s: right\n", test->name);
    return NULL;
}

static void *spin(void *unused) {
    for (;;) __asm__ volatile("");
    return unused;
}

static bool take_word(char ***words, const char *wanted) {
    if (!**words || strcmp(**words, wanted) != 0) return false;
    ++*words;
    return true;
}

static bool is_chosen(const char *name, char **chosen) {
    if (!*chosen) return true;
    for (; *chosen; chosen++) {
        if (strcmp(*chosen, name) == 0) return true;
    }
    return false;
}

int main(int count, char **words) {
    (void)count;
    words++;
    bool is_busy = take_word(&words, "busy");
    is_together = take_word(&words, "together");
    is_noisy = take_word(&words, "noisy");

    /* Under Yama, only a process that asks for it may be traced by one that isn't its ancestor. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    for (int index = 0; index < SIZE; index++) pattern[index] = index % 251;
    if (is_together) {
        /* Among so many threads, a burst of ignored signals to the whole process can still spoil a call now and then. */
        sigset_t children;
        sigemptyset(&children);
        sigaddset(&children, SIGCHLD);
        sigprocmask(SIG_BLOCK, &children, NULL);
    }
    pthread_t spinner, threads[CASES];
    if (is_busy) pthread_create(&spinner, NULL, spin, NULL);
    puts("started");

    int started = 0;
    for (int index = 0; index < CASES; index++) {
        if (!is_chosen(cases[index].name, words)) continue;
        if (is_together) pthread_create(&threads[started++], NULL, run_case, &cases[index]);
        else run_case(&cases[index]);
    }
    while (started > 0) pthread_join(threads[--started], NULL);
    /* `weigh` refuses a command that has been running for under 100 ms, not counting the time that it was held. */
    for (int step = 0; step < 30; step++) pause_ms(5);
    puts("finished");
}
