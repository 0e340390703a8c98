/* The files that rules name. Rules come from strangers, so each may name only what lies in or below
 * its own folder, which may be a folder of an archive. */
#include "ids/rules/draft.h"
#include "io/whole_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_in_archive(const draft *self)
{
    return self->set->path && strcmp(self->set->path, self->file) != 0 &&
           strcmp(self->set->path, "-") != 0;
}

/* The rule's own name, with `name` in place of its last part. Returns the folder's length. */
static bool join(draft *self, span name, char out[FILE_NAME_SIZE], size_t *folder_size)
{
    if (!self->set->path || strcmp(self->set->path, "-") == 0)
        return reject(self, "rules that come from no file can name no file");
    bool leaves = span_starts(name, "/");
    for (span rest = name; rest.size;)
        leaves |= span_is_like(span_split(&rest, '/'), "..");
    if (leaves)
        return reject(self, "'%.*s' is outside the rule's own folder", QUOTED(name));
    while (take_prefix(&name, "./"))
        continue;
    const size_t least = is_in_archive(self) ? strlen(self->set->path) + 1 : 0;
    size_t size = strlen(self->file);
    while (size > least && self->file[size - 1] != '/' && !(least && self->file[size - 1] == ':'))
        size--;
    *folder_size = size;
    return snprintf(out, FILE_NAME_SIZE, "%.*s%.*s%s", (int)size, self->file, (int)name.size,
                    name.bytes, least ? "}" : "") < FILE_NAME_SIZE ||
           reject(self, "a file's name is too long");
}

/* Follows links. Of a file that is not there, it follows those to its folder. */
static bool stays_within(draft *self, char *path, size_t folder_size)
{
    char *base = allocated(folder_size ? strndup(path, folder_size) : strdup("."));
    char *folder = realpath(base, NULL), *target = realpath(path, NULL);
    char link[1];
    if (!target && errno == ENOENT && readlink(path, link, sizeof link) < 0) {
        const char *slash = strrchr(path, '/');
        char *parent = allocated(slash ? strndup(path, (size_t)(slash + 1 - path)) : strdup("."));
        target = realpath(parent, NULL);
        free(parent);
    }
    const int cause = errno;
    const size_t size = folder && strcmp(folder, "/") != 0 ? strlen(folder) : 0;
    bool ok = folder && target;
    if (!ok)
        reject(self, "%s: %s", path, strerror(cause));
    else if (strncmp(target, folder, size) != 0 || (target[size] && target[size] != '/'))
        ok = reject(self, "%s leads outside the rule's own folder", path);
    free(base);
    free(folder);
    free(target);
    return ok;
}

/* A pipe would hang the loading, and rules from /dev/stdin have the disks in their folder. */
static bool is_regular_or_missing(draft *self, const char *path)
{
    struct stat info;
    return stat(path, &info) != 0 || S_ISREG(info.st_mode) ||
           reject(self, "%s is not a regular file", path);
}

static bool read_member(draft *self, const char *name, const gn_file_limits *limits,
                        gn_byte_vector *out)
{
    file_contents *files = allocate_zeroed(sizeof *files);
    files->options = (input_options){.unpacks = true, .threads = 1};
    gillnet_error error;
    input *in = NULL;
    const bool is_open = contents_open(files, self->set->path);
    while (is_open && (in = contents_next(files)) && strcmp(files->name, name) != 0)
        continue;
    const bool ok = in ? read_text_input(in, name, limits, out, &error) == GILLNET_OK ||
                             reject(self, "%s", error.message)
                       : reject(self, "%s: the archive has no such file", name);
    if (is_open)
        contents_close(files);
    free(files);
    return ok;
}

bool read_named_file(draft *self, span name, bool may_be_missing, gn_byte_vector *out)
{
    const gn_file_limits limits = {.noun = "set", .size = MAX_RULE_FILE_SIZE};
    char path[FILE_NAME_SIZE];
    size_t folder_size = 0;
    if (!join(self, name, path, &folder_size))
        return false;
    if (is_in_archive(self))
        return may_be_missing ? path_to_write(self, name) != NULL
                              : read_member(self, path, &limits, out);
    if (!stays_within(self, path, folder_size) || !is_regular_or_missing(self, path))
        return false;
    if (may_be_missing && access(path, F_OK) != 0)
        return true;
    text_file *file = allocate_zeroed(sizeof *file);
    gillnet_error error;
    const bool ok = read_text_file(strcmp(path, "-") != 0 ? path : "./-", &limits, file, &error) ==
                        GILLNET_OK ||
                    reject(self, "%s", error.message);
    *out = file->text;
    free(file);
    return ok;
}

const char *path_to_write(draft *self, span name)
{
    char path[FILE_NAME_SIZE];
    size_t folder_size = 0;
    if (is_in_archive(self))
        return reject(self, "a rule in an archive cannot save a set"), NULL;
    if (!join(self, name, path, &folder_size) || !stays_within(self, path, folder_size) ||
        !is_regular_or_missing(self, path))
        return NULL;
    if (is_name_of_rules(path + folder_size) || strcmp(path, self->file) == 0)
        return reject(self, "a set cannot be saved in place of rules"), NULL;
    return (const char *)keep_bytes(self, span_of(path)).bytes;
}
