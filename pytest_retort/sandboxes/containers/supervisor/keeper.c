/* Starts one program, stays as its parent, and adopts its orphans.
 *
 * It says "started" or "refused STEP ERRNO", and later "ended CODE", a line each. It obeys
 * "signal NUMBER" and "stop MILLISECONDS". The end of its input means that the host has gone.
 */
#include "supervisor.h"
#include <grp.h>
#include <pwd.h>

#define KILL_SECONDS 2

enum { LEAVES_REST, USER_ID, GROUP_ID, FOLDER, EXIT_NOTE, ARGUMENT_COUNT, ARGUMENTS };

static int children;
static pid_t program, group;
static bool signalled;
static double born;
static const char *exit_note;

const char *find_program(const char *name, const char *path) {
    static char file[PATH_MAX];
    struct stat status;
    for (const char *end;; path = end + 1) {
        end = strchrnul(path, ':');
        if (strchr(name, '/')) snprintf(file, sizeof file, "%s", name);
        else snprintf(file, sizeof file, "%.*s/%s", (int)(end - path), path, name);
        if (!stat(file, &status) && S_ISREG(status.st_mode) && !access(file, X_OK)) return file;
        if (!*end) return NULL;
    }
}

static void leave_note(int code) {
    int note = open(exit_note, O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (note < 0) return;
    dprintf(note, "{\"returncode\": %d, \"signalled\": %s, \"seconds\": %.3f}", code,
            signalled ? "true" : "false", now() - born);
    close(note);
}

/* Whether any child is left. */
static bool reap(void) {
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
        if (ended != program) continue;
        int code = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
        program = 0;
        leave_note(code);
        dprintf(1, "ended %d\n", code);
    }
    return ended == 0;
}

/* Sends the signal, and waits until nothing is left, which gives true. */
static bool end_with(int number, double seconds, bool group_only) {
    double deadline = now() + seconds;
    for (int next = number;; next = number == SIGKILL ? SIGKILL : 0) {
        if (!reap()) return true; /* first, so that one which has just ended is not `signalled` */
        signalled = true;
        if (group_only ? kill(-group, next) != 0 : !signal_descendants(next, NULL, 0)) return true;
        if (now() >= deadline) return false;
        await_input(children, -1, 0.05);
    }
}

static bool become(uid_t user, gid_t primary) {
    if (user == getuid() && primary == getgid()) return true;
    struct passwd *entry = getpwuid(user);
    for (int stream = 0; stream < 3; stream++) fchown(stream, user, primary); /* for /dev/stdout */
    int failed = entry ? initgroups(entry->pw_name, primary) : setgroups(0, NULL);
    return !failed && !setgid(primary) && !setuid(user);
}

/* Returns only if it fails, with the step that did. */
static const char *execute(char **words, const int streams[3]) {
    int count = atoi(words[ARGUMENT_COUNT]);
    char **arguments = calloc(count + 1, sizeof *arguments);
    sigset_t none;
    memcpy(arguments, words + ARGUMENTS, count * sizeof *arguments);
    environ = words + ARGUMENTS + count;
    setpgid(0, 0);
    for (int stream = 0; stream < 3; stream++) dup2(streams[stream], stream);
    if (!become(atol(words[USER_ID]), atol(words[GROUP_ID]))) return "user";
    if (chdir(words[FOLDER])) return "folder";
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* without its keeper it would run on, and spend, unseen */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    const char *name = arguments[0], *path = getenv("PATH");
    const char *file = strchr(name, '/') ? name : find_program(name, path ? path : "");
    if (file) execv(file, arguments);
    else errno = ENOENT;
    return "program";
}

static bool start(char **words, const int streams[3]) {
    int failure[2];
    char line[64];
    if (pipe2(failure, O_CLOEXEC) || (group = program = fork()) < 0) {
        dprintf(1, "refused fork %d\n", errno);
        return false;
    }
    if (!program) {
        const char *step = execute(words, streams);
        dprintf(failure[1], "refused %s %d\n", step, errno);
        _exit(127);
    }
    close(failure[1]);
    for (int stream = 0; stream < 3; stream++) close(streams[stream]);
    int size = read(failure[0], line, sizeof line);
    if (size > 0) dprintf(1, "%.*s", size, line);
    else dprintf(1, "started\n");
    return size <= 0;
}

void keep_program(char **words, const int streams[3]) {
    bool leaves_rest = atoi(words[LEAVES_REST]);
    char order[32];
    exit_note = words[EXIT_NOTE];
    born = now();
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    children = watch_children();
    if (!start(words, streams)) return;
    setvbuf(stdin, NULL, _IONBF, 0); /* `poll` would not see an order in a buffer */
    for (;;) {
        do reap();
        while (!await_input(children, 0, -1));
        if (!fgets(order, sizeof order, stdin)) break;
        int value = atoi(strchr(order, ' '));
        reap();
        if (strncmp(order, "stop", 4)) {
            signalled = true;
            if (program) kill(program, value);
            continue;
        }
        if (leaves_rest && !program) return;
        if (!end_with(SIGTERM, value / 1000.0, leaves_rest))
            end_with(SIGKILL, KILL_SECONDS, leaves_rest);
        return;
    }
    if (!end_with(SIGINT, INTERRUPT_SECONDS, false) && !end_with(SIGTERM, INTERRUPT_SECONDS, false))
        end_with(SIGKILL, KILL_SECONDS, false);
}
