#include "ids/control.h"

#include "app/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STATS_SECONDS = 8 }; /* as in Suricata */

static atomic_bool wants_reopening, wants_reloading;

static void note_signal(int number)
{
    *(number == SIGHUP ? &wants_reopening : &wants_reloading) = true;
}

/* ---- The output ---- */

/* As a full disk or a crash leaves a log. */
static bool ends_within_line(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size == 0)
        return false;
    char last = '\n';
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool is_read = pread(fd, &last, 1, info.st_size - 1) == 1;
    close(fd);
    return is_read && last != '\n';
}

/* A failure leaves standard output as it was. */
static bool open_output(const char *path)
{
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    const bool ok = fd >= 0 && (!ends_within_line(path) || write(fd, "\n", 1) == 1) &&
                    dup2(fd, STDOUT_FILENO) >= 0;
    if (!ok)
        complain("%s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return ok;
}

static bool lists_file(const text_list *paths, const struct stat *file)
{
    bool found = false;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat info;
        const bool is_stdin = strcmp(paths->items[i], "-") == 0;
        found |= (is_stdin ? fstat(STDIN_FILENO, &info) : stat(paths->items[i], &info)) == 0 &&
                 info.st_dev == file->st_dev && info.st_ino == file->st_ino;
    }
    return found;
}

static bool is_an_input(const ids_options *options, const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
           (lists_file(&options->captures, &file) || lists_file(&options->rule_files, &file) ||
            lists_file(&options->disable_files, &file) ||
            lists_file(&options->threshold_files, &file) ||
            lists_file(&options->reputation_files, &file) ||
            patterns_come_from_file(&options->lists, path));
}

bool control_start(const ids_options *options)
{
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR2, &action, NULL);
    if (!options->output)
        return true;
    if (is_an_input(options, options->output)) {
        complain("%s: this is one of the inputs, so alerts cannot go there", options->output);
        return false;
    }
    sigaction(SIGHUP, &action, NULL);
    return open_output(options->output);
}

/* ---- Reloading ---- */

/* Even with --skip-unsupported, a page of HTML in the rules' place must not blind the sensor. */
static bool check_for_loss(const controller *self)
{
    if (self->next->words.info.has_indicators != self->current->words.info.has_indicators) {
        complain("a list of indicators and a list of words cannot take each other's place");
        return false;
    }
    if (self->next->rules.rules.count || self->current->rules.rules.count == 0)
        return true;
    complain("none of the new rules can run");
    return false;
}

static void load_next(void *context)
{
    controller *self = context;
    self->is_sound = ids_options_find_rules(self->options) &&
                     load_rules(self->options, self->next) &&
                     check_skipped_rules(self->options, self->next) &&
                     compile_signatures(self->options, self->next) && check_for_loss(self);
    self->has_loaded = true;
}

/* Flows and hosts keep their bits by number, so the names keep their numbers. */
static void pass_names(signatures *from, signatures *to)
{
    to->rules.names = from->rules.names;
    from->rules.names = (table){0};
}

static void start_reloading(controller *self)
{
    self->next = signatures_create(self->options, false);
    pass_names(self->current, self->next);
    self->has_loaded = false;
    /* An interface cannot wait while the rules load. A capture can. */
    if (!self->options->interface || !gn_task_start(&self->loader, load_next, self))
        load_next(self);
}

static void end_reloading(controller *self)
{
    gn_task_wait(&self->loader);
    signatures *unused = self->next;
    const pipeline_settings settings = settings_with(self->options, self->next);
    if (self->is_sound &&
        pipeline_reload(self->running, &settings, &self->next->index, self->next->words.dict)) {
        unused = self->current;
        pass_datasets(&unused->rules.datasets, &self->next->rules.datasets);
        self->current = self->next;
        count_signatures(self->current, &self->counts);
        complain("reloaded; rules: %zu, list entries: %zu", self->current->rules.rules.count,
                 self->current->words.reported_count);
    } else {
        pass_names(self->next, self->current);
        complain("not reloaded; the old rules and lists stay in use");
    }
    signatures_free(unused);
    self->next = NULL;
}

bool control_attend(void *context)
{
    controller *self = context;
    if (atomic_exchange(&wants_reopening, false)) {
        if (!pipeline_flush(self->running, false))
            return false;
        if (!open_output(self->options->output))
            complain("alerts still go to the file that was open");
    }
    if (!self->next && atomic_exchange(&wants_reloading, false))
        start_reloading(self);
    if (self->next && self->has_loaded)
        end_reloading(self);
    if (!is_logged(self->options->pipeline.flows.events, EVENT_STATS) ||
        gn_seconds() < self->stats_logged_at + STATS_SECONDS)
        return true;
    self->stats_logged_at = gn_seconds();
    return pipeline_log_stats(self->running);
}

void control_finish(controller *self)
{
    gn_task_wait(&self->loader);
    if (self->next)
        pass_names(self->next, self->current);
    signatures_free(self->next);
    self->next = NULL;
}
