/* The first process of every container. It is linked statically, so an image needs nothing. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TITLE "box-supervisor"
#define CHUNK 65536
#define INTERRUPT_SECONDS 1.5 /* with the host gone: SIGINT, SIGTERM after this, then SIGKILL */

/* processes.c */
double now(void);
int watch_children(void);
bool await_input(int children, int other, double seconds);
int signal_descendants(int number, const pid_t *spared, int spared_count);

/* keeper.c. Like `answer`, it runs in a fork, and speaks to the host through stdin and stdout. */
void keep_program(char **words, const int streams[3]);
const char *find_program(const char *name, const char *path);

/* files.c */
void answer(char **words);
