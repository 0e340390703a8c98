/* A file that appears whole or not at all. The commands write theirs through this too. */
#ifndef GILLNET_BASE_NEW_FILE_H
#define GILLNET_BASE_NEW_FILE_H

#include <limits.h>

struct gn_new_file {
    int fd;                        /* write here; the caller closes it */
    char target[PATH_MAX];         /* with links resolved; empty when writing in place */
    char temporary[PATH_MAX + 32]; /* empty while the file has no name */
};

/* A device or a pipe is written in place. Returns 0 or errno. */
int gn_new_file_open(struct gn_new_file *file, const char *path);

/* Puts what was written at its path, with the permissions of any file that it replaces.
 * Returns 0 or errno. */
int gn_new_file_publish(struct gn_new_file *file);

/* Removes the file, unless it has been published. Harmless after a failure to open it. */
void gn_new_file_release(struct gn_new_file *file);

#endif
