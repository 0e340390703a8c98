#include "common/output_file.h"

#include "common/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The caller frees the result, which is NULL if memory ran out. */
static char *folder_of(const char *path)
{
    char *copy = strdup(path);
    char *folder = copy ? strdup(dirname(copy)) : NULL;
    free(copy);
    return folder;
}

static bool choose_temporary_name(output_file *file)
{
    unsigned long long tag = 0;
    char *name = NULL;
    char *folder = folder_of(file->target);
    if (folder && getrandom(&tag, sizeof tag, 0) >= 0 &&
        asprintf(&name, "%s/.gillnet-%016llx", folder, tag) >= 0)
        file->temporary = name;
    free(folder);
    return file->temporary != NULL;
}

/* A file with no name leaves nothing behind even after SIGKILL, but not every file system
 * has them. */
static int open_temporary(output_file *file)
{
    char *folder = folder_of(file->target);
    if (!folder)
        return -1;
    const int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    free(folder);
    if (fd >= 0 || !choose_temporary_name(file))
        return fd;
    return open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
}

static bool give_up(output_file *file)
{
    const bool is_stdout = file->stream == stdout;
    complain("cannot write %s: %s", is_stdout ? "the output" : file->path,
             strerror(errno ? errno : EIO));
    if (is_stdout)
        clearerr(stdout); /* or the program's end would report it again, without its cause */
    output_file_discard(file);
    return false;
}

bool output_file_open(output_file *file, const char *path)
{
    *file = (output_file){.path = path};
    if (strcmp(path, "-") == 0) {
        file->stream = stdout;
        return true;
    }
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        file->stream = fopen(path, "we");
        return file->stream || give_up(file);
    }
    if (exists && access(path, W_OK) != 0)
        return give_up(file);
    file->target = exists ? realpath(path, NULL) : strdup(path);
    const int fd = file->target ? open_temporary(file) : -1;
    if (fd < 0)
        return give_up(file);
    file->stream = fdopen(fd, "w");
    if (!file->stream) {
        close(fd);
        return give_up(file);
    }
    return !exists || fchmod(fd, old.st_mode & 0777) == 0 || give_up(file);
}

static bool put_in_place(output_file *file)
{
    const int fd = fileno(file->stream);
    if (fsync(fd) != 0)
        return false;
    if (!file->temporary) {
        char unnamed[32];
        snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", fd);
        if (!choose_temporary_name(file) ||
            linkat(AT_FDCWD, unnamed, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) != 0)
            return false;
    }
    if (rename(file->temporary, file->target) != 0)
        return false;
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

bool output_file_commit(output_file *file)
{
    if (fflush(file->stream) != 0 || ferror(file->stream) || (file->target && !put_in_place(file)))
        return give_up(file);
    output_file_discard(file);
    return true;
}

void output_file_discard(output_file *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->target);
    *file = (output_file){0};
}
