/* Answers one request about the container's files or users. Each word ends with a NUL. */
#include "supervisor.h"
#include <ftw.h>
#include <grp.h>
#include <pwd.h>

#define OPEN_FOLDERS 64
#define WALK (FTW_PHYS | FTW_MOUNT)

static char buffer[CHUNK];
static double newest;

static void say(const char *word) { fwrite(word, 1, strlen(word) + 1, stdout); }

static void say_number(long long number) { printf("%lld%c", number, 0); }

static bool is_number(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

/* USER[:GROUP], by name or number, as `docker exec --user` reads it. Nothing for an unknown one. */
static void describe_user(char *name) {
    char *group_name = strchr(name, ':');
    if (group_name) *group_name++ = 0;
    struct passwd *user = is_number(name) ? getpwuid(atol(name)) : getpwnam(name);
    bool is_root = !strcmp(name, "root");
    if (!user && !is_number(name) && !is_root) return;
    long primary = user ? user->pw_gid : 0;
    if (group_name && is_number(group_name)) primary = atol(group_name);
    else if (group_name) {
        struct group *group = getgrnam(group_name);
        if (!group) return;
        primary = group->gr_gid;
    }
    say_number(user ? user->pw_uid : atol(name));
    say_number(primary);
    say(user ? user->pw_dir : "/");
}

static int describe(const char *path, const struct stat *status, int kind, struct FTW *place) {
    if (kind == FTW_NS) return 0;
    ssize_t size = S_ISLNK(status->st_mode) ? readlink(path, buffer, PATH_MAX) : 0;
    buffer[size < 0 ? 0 : size] = 0;
    say(path);
    say_number(status->st_mode);
    say_number(status->st_size);
    say_number(status->st_mtim.tv_sec * 1000000000LL + status->st_mtim.tv_nsec);
    say_number(status->st_ino);
    say(buffer);
    return 0;
}

/* Not if a link lies on the way from the first `known` bytes of the path. */
static void describe_one(char *path, size_t known) {
    struct stat status;
    for (char *slash = path + known; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        if (slash > path && (lstat(path, &status) || !S_ISDIR(status.st_mode))) return;
    }
    if (!lstat(path, &status)) describe(path, &status, FTW_F, NULL);
}

static int note_change(const char *path, const struct stat *status, int kind, struct FTW *place) {
    double changed = kind == FTW_NS ? 0 : status->st_ctim.tv_sec + status->st_ctim.tv_nsec / 1e9;
    if (changed > newest) newest = changed;
    return 0;
}

/* In pieces, each after its size. Size 0 ends the file, and -1 says that it cannot be read. */
static void send_file(const char *path, off_t offset, off_t most) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    for (ssize_t size = 1; size > 0; offset += size, most -= size) {
        size = pread(file, buffer, most < CHUNK ? most : CHUNK, offset);
        say_number(size);
        if (size > 0) fwrite(buffer, 1, size, stdout);
    }
    close(file);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    remove(path);
    return 0;
}

static void remove_tree(const char *path) { nftw(path, remove_one, OPEN_FOLDERS, WALK | FTW_DEPTH); }

static void make_parents(char *path) {
    for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        mkdir(path, 0755);
    }
}

static bool receive_file(const char *path, off_t size) {
    FILE *file = fopen(path, "wx");
    for (size_t piece; file && size; size -= piece) {
        piece = fread(buffer, 1, size < CHUNK ? size : CHUNK, stdin);
        if (!piece || fwrite(buffer, 1, piece, file) < piece) return false;
    }
    return file && !fclose(file);
}

enum { PATH, MODE, SIZE, CHANGED, TARGET, FIELDS };

/* A file or a link appears whole or not at all. Mode 0 removes. */
static bool receive(char **field, uid_t user, gid_t group) {
    char *path = field[PATH], new[PATH_MAX + 32];
    mode_t mode = atol(field[MODE]);
    long long changed = atoll(field[CHANGED]);
    struct timespec time = {changed / 1000000000, changed % 1000000000}, times[] = {time, time};
    struct stat old;
    bool was_folder = !lstat(path, &old) && S_ISDIR(old.st_mode);
    if (!mode || (was_folder && !S_ISDIR(mode))) remove_tree(path);
    if (!mode) return true;
    make_parents(path);
    if (S_ISDIR(mode)) {
        if (!was_folder) unlink(path);
        if (!was_folder && mkdir(path, 0700)) return false;
        chown(path, user, group);
        chmod(path, mode & 07777);
        return true;
    }
    snprintf(new, sizeof new, "%.*s/.retort-%d", (int)(strrchr(path, '/') - path), path, getpid());
    unlink(new);
    if (S_ISLNK(mode) ? symlink(field[TARGET], new) : !receive_file(new, atoll(field[SIZE])))
        return false;
    lchown(new, user, group);
    if (!S_ISLNK(mode)) chmod(new, mode & 07777);
    utimensat(AT_FDCWD, new, times, AT_SYMLINK_NOFOLLOW);
    return !rename(new, path);
}

/* Ends with "done", or with the path that failed and why. */
static void receive_all(uid_t user, gid_t group) {
    char *field[FIELDS] = {0};
    size_t room[FIELDS] = {0};
    for (;;) {
        for (int i = 0; i < FIELDS; i++)
            if (getdelim(&field[i], &room[i], 0, stdin) < 0) return say("done");
        if (!receive(field, user, group)) break;
    }
    const char *why = strerror(errno);
    while (fread(buffer, 1, CHUNK, stdin)) {}
    say(field[PATH]);
    say(why);
}

void answer(char **words) {
    const char *request = *words++;
    if (!strcmp(request, "which")) {
        const char *file = find_program(words[0], words[1]);
        if (file) say(file);
    } else if (!strcmp(request, "user")) {
        describe_user(words[0]);
    } else if (!strcmp(request, "folder")) {
        make_parents(words[0]);
        mkdir(words[0], 0755);
    } else if (!strcmp(request, "walk")) {
        for (; *words; words++) nftw(*words, describe, OPEN_FOLDERS, FTW_PHYS);
    } else if (!strcmp(request, "describe")) {
        for (char **path = words + 1; *path; path++) describe_one(*path, strlen(words[0]));
    } else if (!strcmp(request, "age")) {
        struct timespec time;
        nftw(words[0], note_change, OPEN_FOLDERS, WALK);
        clock_gettime(CLOCK_REALTIME, &time);
        printf("%.3f%c", time.tv_sec + time.tv_nsec / 1e9 - newest, 0);
    } else if (!strcmp(request, "read")) {
        for (; *words; words += 3) send_file(words[0], atoll(words[1]), atoll(words[2]));
    } else if (!strcmp(request, "write")) {
        receive_all(atol(words[0]), atol(words[1]));
    }
    fflush(stdout);
}
