#include "input/mapping.h"

#include "common/messages.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t place_in_page(uint64_t position)
{
    return position % (size_t)getpagesize();
}

static void report_truncation(int signal_number)
{
    static const char message[] = "gillnet: a file was truncated while it was being read\n";
    (void)signal_number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_TROUBLE);
}

bool input_can_be_mapped(const input *in)
{
    void *page =
        input_is_random_access(in) ? mmap(NULL, 1, PROT_READ, MAP_PRIVATE, in->fd, 0) : MAP_FAILED;
    return page != MAP_FAILED && munmap(page, 1) == 0;
}

const char *map_file(const input *in)
{
    if (!input_is_random_access(in))
        return NULL;
    signal(SIGBUS, report_truncation);
    const char *view = mmap(NULL, (size_t)in->info.st_size, PROT_READ, MAP_PRIVATE, in->fd, 0);
    return view == MAP_FAILED ? NULL : view;
}

const char *map_line(const input *in, uint64_t offset, size_t length, char terminator)
{
    const size_t lead = place_in_page(in->start + offset);
    const size_t size = lead + length;
    /* The terminator may lie in a page past the file's end, so the file goes over plain memory. */
    char *view = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (view == MAP_FAILED)
        return NULL;
    if (mmap(view, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, in->fd,
             (off_t)(in->start + offset - lead)) == MAP_FAILED ||
        mprotect(view + size - place_in_page(size), 1, PROT_READ | PROT_WRITE) != 0) {
        munmap(view, size + 1);
        return NULL;
    }
    signal(SIGBUS, report_truncation);
    view[size] = terminator;
    return view + lead;
}

void unmap_line(const char *line, size_t length)
{
    const size_t lead = place_in_page((uintptr_t)line);
    munmap((char *)line - lead, lead + length + 1);
}
