/* Waiting for children, and finding all that come from this process. */
#include "supervisor.h"
#include <sys/signalfd.h>

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* A descriptor that can be read when a child has ended. No other signal reaches us afterwards. */
int watch_children(void) {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Until a child ends, or `other` can be read, which gives true. Negative seconds are for ever. */
bool await_input(int children, int other, double seconds) {
    struct pollfd watched[] = {{children, POLLIN, 0}, {other, POLLIN, 0}};
    struct signalfd_siginfo ended;
    poll(watched, 2, seconds < 0 ? -1 : (int)(seconds * 1000));
    while (read(children, &ended, sizeof ended) > 0) {}
    return watched[1].revents;
}

static pid_t parent_of(pid_t pid) {
    char text[512];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size < 0 ? 0 : size] = 0;
    char *name_end = strrchr(text, ')'); /* "PID (NAME) STATE PARENT" */
    return name_end ? atoi(name_end + 4) : 0;
}

static bool descends(pid_t pid, const pid_t *spared, int spared_count) {
    for (pid_t self = getpid(); pid > 1 && pid != self;) {
        for (int i = 0; i < spared_count; i++)
            if (spared[i] == pid) return false;
        if ((pid = parent_of(pid)) == self) return true;
    }
    return false;
}

/* Parents first, as /proc lists them. Returns how many there were. */
int signal_descendants(int number, const pid_t *spared, int spared_count) {
    DIR *processes = opendir("/proc");
    int count = 0;
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        if (descends(pid, spared, spared_count) && kill(pid, number) == 0) count++;
    }
    if (processes) closedir(processes);
    return count;
}
