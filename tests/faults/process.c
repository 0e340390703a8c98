#include "process.h"

#include <dirent.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

int run_in_child(int (*body)(const void *context), const void *context)
{
    fflush(NULL);
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        /* cmocka would carry on with the next test, in the child. */
        static const int caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
        for (size_t i = 0; i < COUNT_OF(caught); i++)
            signal(caught[i], SIG_DFL);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(300);
        exit(body(context));
    }
    int status;
    require(waitpid(child, &status, 0) == child, "waitpid");
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static size_t visit(const char *folder, bool removing)
{
    DIR *entries = opendir(folder);
    require(entries != NULL, folder);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        count++;
        if (removing)
            unlinkat(dirfd(entries), entry->d_name, 0);
    }
    closedir(entries);
    return count;
}

size_t entries_in(const char *folder)
{
    return visit(folder, false);
}

scratch make_scratch(void)
{
    scratch s = {"/tmp/gillnet-test-XXXXXX", ""};
    require(mkdtemp(s.folder) != NULL, "mkdtemp");
    stpcpy(stpcpy(s.path, s.folder), "/file");
    return s;
}

void remove_scratch(const scratch *s)
{
    visit(s->folder, true);
    rmdir(s->folder);
}

void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path);
}
