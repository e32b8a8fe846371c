/* Carries many channels over the container's stdin and stdout. `link.py` is the other end.
 *
 * A frame is a kind (1 byte), a channel (4), a size (4) and that many bytes. Neither side sends
 * more than WINDOW bytes of a channel beyond what the other has TAKEN, so a slow one holds up no
 * other. The engine closes stdin however the host dies, and that means: end everything.
 */
#include "supervisor.h"
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define HEADER 9
#define WINDOW (512 * 1024)
#define MOST_CHANNELS 1024
#define MOST_WHILE_ACCEPTING 640 /* further connections wait, and programs can still start */
#define FIRST_ACCEPTED 0x80000000u /* the host numbers its channels below this */
#define FIRST_ORDER_SECONDS 120

enum Kind { DATA, END, TAKEN, CLOSE, WAITING, RUN, ASK, CONNECT, LISTEN, ACCEPTED };

struct channel {
    uint32_t id;
    int fd;
    bool reads, writes;        /* the directions that are still open */
    bool listens, is_socket;
    bool is_ending;            /* no more will come from the host */
    bool is_kept, discards;    /* output that a program left behind may go on writing to */
    bool has_outputs;          /* a keeper's: the program's streams are the next three numbers */
    long room, last_bytes;     /* what may yet be sent, and what is left of an ended program's */
    uint32_t taken;
    char *unwritten;
    size_t unwritten_size;
};

static struct channel channels[MOST_CHANNELS];
static pid_t forks[MOST_CHANNELS];
static int channel_count, fork_count, children;
static bool leaves_rest; /* what an ended program left running stays */
static char frame[HEADER + CHUNK];

static void signal_all_and_wait(int number, double seconds, bool forks_only);

static _Noreturn void end(void) {
    for (int i = 0; i < channel_count; i++) close(channels[i].fd);
    signal_all_and_wait(0, 2 * INTERRUPT_SECONDS + 0.5, true);
    signal_all_and_wait(SIGTERM, 1, false);
    _exit(0); /* the kernel kills what is left */
}

static void send_frame(enum Kind kind, uint32_t id, const void *data, uint32_t size) {
    frame[0] = kind;
    memcpy(frame + 1, &id, 4);
    memcpy(frame + 5, &size, 4);
    if (size && data != frame + HEADER) memcpy(frame + HEADER, data, size);
    for (ssize_t sent = 0, more; sent < HEADER + size; sent += more)
        if ((more = write(1, frame + sent, HEADER + size - sent)) < 0) end();
}

static void refuse(uint32_t id) {
    const char *why = strerror(errno);
    send_frame(CLOSE, id, why, strlen(why));
}

static struct channel *channel_of(uint32_t id) {
    for (int i = 0; i < channel_count; i++)
        if (channels[i].id == id) return &channels[i];
    return NULL;
}

static struct channel *add(uint32_t id, int fd, bool reads, bool writes) {
    int on = 1;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    channels[channel_count] = (struct channel){
        id, fd, reads, writes, .is_socket = reads && writes, .room = WINDOW, .last_bytes = -1};
    return &channels[channel_count++];
}

static int waiting_in(const struct channel *channel) {
    int size = 0;
    ioctl(channel->fd, FIONREAD, &size);
    return size;
}

/* So that the host can pass on a program's output before it tells of the program's end. */
static void tell_of_waiting_output(const struct channel *keeper) {
    for (int stream = 2; stream <= 3; stream++) {
        struct channel *output = channel_of(keeper->id + stream);
        int size = output ? waiting_in(output) : 0;
        send_frame(WAITING, keeper->id + stream, &size, 4);
    }
}

static void end_reading(struct channel *channel) {
    if (!channel->discards) send_frame(END, channel->id, NULL, 0);
    channel->reads = false;
    for (int stream = 1; channel->has_outputs && stream <= 3; stream++) {
        struct channel *other = channel_of(channel->id + stream);
        if (!other) continue;
        other->writes = false;
        other->last_bytes = waiting_in(other);
    }
}

static void drop(struct channel *channel) {
    channel->writes = false;
    if (channel->is_kept) channel->discards = true;
    else channel->reads = false;
}

static void pass_to_host(struct channel *channel) {
    long most = channel->discards || channel->room > CHUNK ? CHUNK : channel->room;
    if (channel->has_outputs) {
        most = waiting_in(channel); /* no line that is newer than what we tell */
        tell_of_waiting_output(channel);
    }
    ssize_t size = read(channel->fd, frame + HEADER, most);
    if (size < 0 && errno == EAGAIN) return;
    if (size < 0 && !channel->has_outputs) {
        refuse(channel->id);
        return drop(channel);
    }
    if (size <= 0) return end_reading(channel);
    if (channel->discards) return;
    send_frame(DATA, channel->id, frame + HEADER, size);
    channel->room -= size;
    if (channel->last_bytes > 0)
        channel->last_bytes = size < channel->last_bytes ? channel->last_bytes - size : 0;
}

static void pass_from_host(struct channel *channel) {
    ssize_t size = write(channel->fd, channel->unwritten, channel->unwritten_size);
    if (size < 0 && errno == EAGAIN) return;
    if (size < 0 && !channel->reads) {
        refuse(channel->id);
        return drop(channel);
    }
    if (size < 0) size = channel->unwritten_size; /* its answer may still be there to read */
    memmove(channel->unwritten, channel->unwritten + size, channel->unwritten_size -= size);
    if ((channel->taken += size) >= WINDOW / 4) {
        send_frame(TAKEN, channel->id, &channel->taken, 4);
        channel->taken = 0;
    }
}

static char **words_of(char *text, uint32_t size) {
    char **words = calloc(size + 1, sizeof *words), **next = words;
    for (char *word = text; word < text + size; word += strlen(word) + 1) *next++ = word;
    return words;
}

static void fork_for(enum Kind kind, uint32_t id, char *text, uint32_t size) {
    int ends[4][2], made = 0, wanted = kind == RUN ? 4 : 1;
    if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[0]))
        for (made = 1; made < wanted && !pipe2(ends[made], O_CLOEXEC);) made++;
    pid_t pid = made == wanted ? fork() : -1;
    if (pid < 0) refuse(id);
    if (pid == 0) {
        for (int i = 0; i < channel_count; i++) close(channels[i].fd);
        for (int i = 0; i < made; i++) close(ends[i][i == 1]);
        dup2(ends[0][1], 0);
        dup2(ends[0][1], 1);
        if (kind == ASK) answer(words_of(text, size));
        else keep_program(words_of(text, size), (int[]){ends[1][0], ends[2][1], ends[3][1]});
        _exit(0);
    }
    if (pid > 0) forks[fork_count++] = pid;
    if (kind == RUN) leaves_rest = atoi(text);
    for (int i = 0; i < made; i++) {
        close(ends[i][i != 1]);
        if (pid < 0) close(ends[i][i == 1]);
        else if (i == 0) add(id, ends[0][0], true, true)->has_outputs = kind == RUN;
        else add(id + i, ends[i][i == 1], i > 1, i == 1)->is_kept = i > 1 && leaves_rest;
    }
}

/* A socket on the loopback of this family, or -1. */
static int loopback(int family, int port, bool listens) {
    struct sockaddr_in four = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT};
    struct sockaddr *address = family == AF_INET ? (void *)&four : (void *)&six;
    socklen_t size = family == AF_INET ? sizeof four : sizeof six;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1, failure = 0;
    if (listens) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        if (bind(fd, address, size) || listen(fd, SOMAXCONN)) failure = errno;
    } else if (connect(fd, address, size) && (failure = errno) == EINPROGRESS) {
        poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 20); /* a refusal comes at once */
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    }
    if (!failure) return fd;
    close(fd);
    errno = failure;
    return -1;
}

static void open_port(enum Kind kind, uint32_t id, int port) {
    int fd = loopback(AF_INET, port, kind == LISTEN);
    if (fd < 0 && kind == CONNECT) fd = loopback(AF_INET6, port, false);
    if (fd < 0) return refuse(id);
    add(id, fd, true, kind == CONNECT)->listens = kind == LISTEN;
    if (kind == LISTEN) send_frame(DATA, id, "listening\n", 10);
}

static void accept_from(struct channel *listener) {
    static uint32_t count;
    uint32_t id = FIRST_ACCEPTED | count++;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0) return;
    add(id, fd, true, true);
    send_frame(ACCEPTED, id, &listener->id, 4);
}

static void read_exactly(char *into, size_t size) {
    for (ssize_t more; size; into += more, size -= more)
        if ((more = read(0, into, size)) <= 0) end();
}

static void obey_host(void) {
    char header[HEADER];
    uint32_t id, size;
    read_exactly(header, HEADER);
    memcpy(&id, header + 1, 4);
    memcpy(&size, header + 5, 4);
    enum Kind kind = header[0];
    struct channel *channel = channel_of(id);
    if (kind == DATA && channel && channel->writes) {
        channel->unwritten = realloc(channel->unwritten, channel->unwritten_size + size);
        read_exactly(channel->unwritten + channel->unwritten_size, size);
        channel->unwritten_size += size;
        return;
    }
    char *text = calloc(size + 1, 1);
    read_exactly(text, size);
    errno = EMFILE;
    if (kind >= RUN && (channel_count > MOST_CHANNELS - 4 || fork_count == MOST_CHANNELS)) refuse(id);
    else if (kind == RUN || kind == ASK) fork_for(kind, id, text, size);
    else if (kind == CONNECT || kind == LISTEN) open_port(kind, id, atoi(text));
    else if (kind == DATA) refuse(id);
    else if (channel && kind == END) channel->is_ending = true;
    else if (channel && kind == TAKEN) channel->room += *(uint32_t *)text;
    else if (channel && kind == CLOSE) drop(channel);
    free(text);
}

/* Whether any child is left. */
static bool reap(void) {
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
        for (int i = 0; i < fork_count; i++) {
            if (forks[i] != ended) continue;
            forks[i] = forks[--fork_count];
            if (WIFSIGNALED(status) && !leaves_rest) signal_descendants(SIGKILL, forks, fork_count);
        }
    return ended == 0;
}

static void signal_all_and_wait(int number, double seconds, bool forks_only) {
    kill(-1, number);
    for (double last = now() + seconds; reap() && (fork_count || !forks_only) && now() < last;)
        await_input(children, -1, 0.05);
}

/* Ends the directions that are done, and forgets the channels that have none left. */
static void tidy(void) {
    for (int i = channel_count - 1; i >= 0; i--) {
        struct channel *channel = &channels[i];
        if (channel->reads && !channel->discards && channel->last_bytes == 0) {
            send_frame(END, channel->id, NULL, 0);
            drop(channel);
        }
        if (channel->writes && channel->is_ending && !channel->unwritten_size) {
            if (channel->is_socket) shutdown(channel->fd, SHUT_WR);
            channel->writes = false;
        }
        if (channel->reads || channel->writes) continue;
        close(channel->fd);
        free(channel->unwritten);
        *channel = channels[--channel_count];
    }
}

static short awaited(const struct channel *channel) {
    if (channel->listens) return channel_count < MOST_WHILE_ACCEPTING ? POLLIN : 0;
    bool reads = channel->reads && (channel->room || channel->discards);
    return (reads ? POLLIN : 0) | (channel->writes && channel->unwritten_size ? POLLOUT : 0);
}

static _Noreturn void serve(void) {
    static struct pollfd watched[MOST_CHANNELS + 2];
    for (;; tidy()) {
        int count = channel_count;
        for (int i = 0; i < count; i++) {
            short events = awaited(&channels[i]);
            watched[i] = (struct pollfd){events ? channels[i].fd : -1, events, 0};
        }
        watched[count] = (struct pollfd){0, POLLIN, 0};
        watched[count + 1] = (struct pollfd){children, POLLIN, 0};
        poll(watched, count + 2, -1);
        for (int i = 0; i < count; i++) {
            short events = watched[i].events, ready = watched[i].revents;
            if (events & POLLOUT && ready & ~POLLIN) pass_from_host(&channels[i]);
            if (!(events & POLLIN && ready & ~POLLOUT)) continue;
            if (channels[i].listens) accept_from(&channels[i]);
            else pass_to_host(&channels[i]);
        }
        if (watched[count].revents) obey_host();
        if (watched[count + 1].revents) {
            await_input(children, -1, 0);
            reap();
        }
    }
}

int main(int count, char **arguments) {
    /* Out of the way of an agent's `pkill -f`, and of its debugger. */
    strncpy(arguments[0], TITLE, strlen(arguments[0]));
    prctl(PR_SET_NAME, TITLE);
    prctl(PR_SET_DUMPABLE, 0);
    umask(022);
    children = watch_children();
    send_frame(DATA, 0, TITLE "\n", sizeof TITLE);
    if (!await_input(children, 0, FIRST_ORDER_SECONDS)) return 1;
    serve();
}
