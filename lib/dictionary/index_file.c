/* Saving and loading a dictionary. docs/index-format.md describes the bytes. */
#include "lib/base/memory.h"
#include "lib/base/new_file.h"
#include "lib/base/status.h"
#include "lib/base/threads.h"
#include "lib/dictionary/expressions.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, PERMANENT = 0, TABLES = 1, SECTIONS = 2 };
enum { READ_SIZE = 256 << 10, LEAST_THREADED = 4 << 20 };

static const char magic[8] = "\x89GILL\r\n\x1A";

struct header {
    char magic[8];
    uint32_t version;
    uint32_t zero;
    struct {
        uint64_t size, checksum;
    } sections[SECTIONS];
    uint64_t checksum; /* of the fields before it */
};

static uint64_t header_checksum(const struct header *header)
{
    return XXH3_64bits(header, offsetof(struct header, checksum));
}

static gillnet_status fail_on_file(gillnet_error *error, const char *path, int number)
{
    errno = number;
    return gn_fail(error, GILLNET_IO_ERROR, "%s: %m", path);
}

/* ---- Saving ---- */

/* The header, and then the sections. */
static void list_parts(const gillnet_dict *dict, struct header *header, gillnet_bytes *parts)
{
    parts[0] = (gillnet_bytes){header, sizeof *header};
    parts[1 + PERMANENT] = (gillnet_bytes){dict->patterns.image, dict->patterns.image_size};
    parts[1 + TABLES] = (gillnet_bytes){dict->tables, dict->tables_size};
    *header = (struct header){.version = FORMAT_VERSION};
    memcpy(header->magic, magic, sizeof magic);
    for (size_t i = 0; i < SECTIONS; i++) {
        header->sections[i].size = parts[1 + i].length;
        header->sections[i].checksum = XXH3_64bits(parts[1 + i].bytes, parts[1 + i].length);
    }
    header->checksum = header_checksum(header);
}

size_t gillnet_dict_serialized_size(const gillnet_dict *dict)
{
    return sizeof(struct header) + dict->patterns.image_size + dict->tables_size;
}

gillnet_status gillnet_dict_serialize(const gillnet_dict *dict, void *bytes, size_t capacity,
                                      gillnet_error *error)
{
    if (capacity < gillnet_dict_serialized_size(dict))
        return gn_fail(error, GILLNET_INVALID_ARGUMENT,
                       "the index needs %zu bytes, but there is room for %zu",
                       gillnet_dict_serialized_size(dict), capacity);
    struct header header;
    gillnet_bytes parts[1 + SECTIONS];
    list_parts(dict, &header, parts);
    for (size_t i = 0; i <= SECTIONS; i++)
        bytes = mempcpy(bytes, parts[i].bytes, parts[i].length);
    return GILLNET_OK;
}

static bool write_index(const gillnet_dict *dict, int fd)
{
    struct header header;
    gillnet_bytes parts[1 + SECTIONS];
    list_parts(dict, &header, parts);
    for (size_t i = 0; i <= SECTIONS; i++) {
        for (size_t done = 0; done < parts[i].length;) {
            const ssize_t written = TEMP_FAILURE_RETRY(
                write(fd, (const char *)parts[i].bytes + done, parts[i].length - done));
            if (written < 0)
                return false;
            done += (size_t)written;
        }
    }
    return true;
}

gillnet_status gillnet_dict_save(const gillnet_dict *dict, const char *path, gillnet_error *error)
{
    struct gn_new_file file;
    int number = gn_new_file_open(&file, path);
    if (!number) {
        number = write_index(dict, file.fd) ? gn_new_file_publish(&file) : errno;
        close(file.fd);
        gn_new_file_release(&file);
    }
    return number ? fail_on_file(error, path, number) : GILLNET_OK;
}

/* ---- Loading ---- */

/* No dictionary within the limits on patterns and labels has a larger section. */
#define LARGEST_SECTION (UINT64_C(32) << 30)

struct loader {
    const char *name;
    const uint8_t *bytes; /* NULL: read from `fd` */
    int fd;
    bool is_pipe;  /* read in order, and only as far as the header says: it may never end */
    uint64_t size; /* of a pipe, the bytes read so far */
    struct header header;
    uint8_t *images[SECTIONS];
    int errors[SECTIONS];
    bool intact[SECTIONS];
};

/* Returns 0 or errno. What lies past the input's end stays zero. */
static int fetch(struct loader *loader, void *to, size_t size, uint64_t offset)
{
    if (loader->bytes) {
        memcpy(to, loader->bytes + offset, GN_MIN(size, loader->size - offset));
        return 0;
    }
    for (size_t done = 0; done < size;) {
        char *rest = (char *)to + done;
        const ssize_t got = TEMP_FAILURE_RETRY(
            loader->is_pipe ? read(loader->fd, rest, size - done)
                            : pread(loader->fd, rest, size - done, (off_t)(offset + done)));
        if (got <= 0)
            return got ? errno : 0;
        done += (size_t)got;
        if (loader->is_pipe)
            loader->size += (size_t)got;
    }
    return 0;
}

static void load_section(void *context, size_t section)
{
    struct loader *loader = context;
    const struct header *header = &loader->header;
    const uint64_t size = header->sections[section].size;
    const uint64_t offset = sizeof *header + (section ? header->sections[PERMANENT].size : 0);
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    /* In pieces, so that each is summed while it is in the cache. */
    for (size_t at = 0; at < size && !loader->errors[section]; at += READ_SIZE) {
        const size_t piece = GN_MIN(size - at, (size_t)READ_SIZE);
        loader->errors[section] = fetch(loader, loader->images[section] + at, piece, offset + at);
        if (loader->is_pipe && loader->size < offset + at + piece)
            return;
        XXH3_64bits_update(&state, loader->images[section] + at, piece);
    }
    loader->intact[section] = XXH3_64bits_digest(&state) == header->sections[section].checksum;
}

static gillnet_status refuse(const struct loader *loader, const char *fault, gillnet_error *error)
{
    return gn_fail(error, GILLNET_BAD_FORMAT, "%s: the index is damaged: %s; compile it again",
                   loader->name, fault);
}

static gillnet_status check_size(const struct loader *loader, gillnet_error *error)
{
    uint64_t left = loader->size - sizeof loader->header;
    for (size_t i = 0; i < SECTIONS; left -= loader->header.sections[i++].size)
        if (loader->header.sections[i].size > left)
            return refuse(loader, "it is cut short", error);
    return left ? refuse(loader, "it has bytes after its end", error) : GILLNET_OK;
}

static gillnet_status load_header(struct loader *loader, gillnet_error *error)
{
    struct header *header = &loader->header;
    const int number = fetch(loader, header, sizeof *header, 0);
    if (number)
        return fail_on_file(error, loader->name, number);
    if (memcmp(header->magic, magic, sizeof magic) != 0)
        return gn_fail(error, GILLNET_BAD_FORMAT, "%s: not a gillnet index", loader->name);
    if (loader->size < sizeof *header)
        return refuse(loader, "it is cut short", error);
    if (header->checksum != header_checksum(header) || header->version == 0)
        return refuse(loader, "its header's checksum is wrong", error);
    if (header->version > FORMAT_VERSION)
        return gn_fail(error, GILLNET_BAD_FORMAT,
                       "%s: the index has format version %u, and this release of gillnet reads up "
                       "to version %d",
                       loader->name, header->version, FORMAT_VERSION);
    const gillnet_status status = loader->is_pipe ? GILLNET_OK : check_size(loader, error);
    if (status == GILLNET_OK &&
        GN_MAX(header->sections[PERMANENT].size, header->sections[TABLES].size) > LARGEST_SECTION)
        return gn_fail(error, GILLNET_LIMIT,
                       "%s: a section of the index is past the limit of 32 GiB", loader->name);
    return status;
}

static bool tables_are_current(const gillnet_dict *dict)
{
    return dict->tables_size >= offsetof(struct gn_tables, entry_count) &&
           dict->tables->layout == GN_LAYOUT &&
           memcmp(dict->tables->unicode_version, gn_upper_casing.version,
                  sizeof gn_upper_casing.version) == 0;
}

static gillnet_status load_sections(struct loader *loader, gillnet_dict *dict, gillnet_error *error)
{
    dict->format_version = loader->header.version;
    dict->tables_size = loader->header.sections[TABLES].size;
    dict->tables = gn_pages_alloc(dict->tables_size);
    if (!dict->tables ||
        !gn_patterns_allocate(&dict->patterns, loader->header.sections[PERMANENT].size))
        return gn_fail(error, GILLNET_OUT_OF_MEMORY,
                       "%s: the index, of %zu bytes, is too large for this process's memory",
                       loader->name,
                       (size_t)loader->header.sections[PERMANENT].size + dict->tables_size);
    loader->images[PERMANENT] = dict->patterns.image;
    loader->images[TABLES] = (uint8_t *)dict->tables;
    const bool uses_threads = !loader->is_pipe && loader->size >= LEAST_THREADED;
    gn_parallel(uses_threads ? SECTIONS : 1, SECTIONS, load_section, loader);
    char extra;
    int number = loader->errors[PERMANENT] ? loader->errors[PERMANENT] : loader->errors[TABLES];
    if (!number && loader->is_pipe)
        number = fetch(loader, &extra, 1, loader->size);
    const gillnet_status status =
        number ? fail_on_file(error, loader->name, number) : check_size(loader, error);
    if (status != GILLNET_OK)
        return status;
    if (!loader->intact[PERMANENT] || !loader->intact[TABLES])
        return refuse(loader, "its checksum is wrong", error);
    const char *fault = gn_patterns_parse(&dict->patterns);
    if (fault)
        return gn_fail(error, GILLNET_BAD_FORMAT, "%s: the index cannot be read: %s", loader->name,
                       fault);

    if (!tables_are_current(dict))
        return gn_build_tables(dict, gn_thread_count(0), error);
    if (!gn_tables_are_sound(dict))
        return refuse(loader, "its tables contradict themselves", error);
    dict->view = gn_view_on_host(dict);
    return GILLNET_OK;
}

static gillnet_status load(struct loader *loader, gillnet_dict **out, gillnet_error *error)
{
    gillnet_status status = load_header(loader, error);
    if (status != GILLNET_OK)
        return status;
    gillnet_dict *dict = calloc(1, sizeof *dict);
    status = dict ? load_sections(loader, dict, error) : gn_fail_memory(error, "a dictionary");
    if (status == GILLNET_OK)
        status = gn_compile_expressions(dict, NULL, error);
    if (status == GILLNET_OK)
        *out = dict;
    else
        gillnet_dict_free(dict);
    return status;
}

gillnet_status gillnet_dict_deserialize(const void *bytes, size_t size, gillnet_dict **out,
                                        gillnet_error *error)
{
    *out = NULL;
    struct loader loader = {.name = "the bytes given", .bytes = size ? bytes : "", .size = size};
    return load(&loader, out, error);
}

gillnet_status gillnet_dict_load(const char *path, gillnet_dict **out, gillnet_error *error)
{
    *out = NULL;
    struct loader loader = {.name = path, .fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (loader.fd < 0)
        return fail_on_file(error, path, errno);
    struct stat file;
    loader.is_pipe = fstat(loader.fd, &file) != 0 || !S_ISREG(file.st_mode);
    loader.size = loader.is_pipe ? 0 : (uint64_t)file.st_size;
    const gillnet_status status = load(&loader, out, error);
    close(loader.fd);
    return status;
}
