/* From lists, feeds, folders of them and single entries to a dictionary.
 *
 *     list_loader loader = {.options = ...};
 *     load_list(&loader, TO_FIND, path, &error);     and load_entry(), as often as needed
 *     finish_loading(&loader, &error);
 *     compile_loaded(&loader, &rules, &dict, &error);
 *     list_loader_free(&loader);
 */
#ifndef GILLNET_IO_FEEDS_LOADER_H
#define GILLNET_IO_FEEDS_LOADER_H

#include "io/feeds/options.h"
#include "io/feeds/origins.h"

#include <gillnet/gillnet.h>

typedef enum list_role { TO_FIND, TO_ALLOW, LIST_ROLES } list_role;

/* Set the options, and leave the rest zero. */
typedef struct list_loader {
    feed_options options;
    gillnet_list_contents contents[LIST_ROLES]; /* from finish_loading() */
    origins origins;                            /* of expressions, for describe_refusal() */

    gillnet_list *lists[LIST_ROLES];
    label_search labels;
} list_loader;

/* Adds a file, stdin for "-", or the lists in a folder. Under GILLNET_LIST_INDICATORS, each list
 * to find is a feed. */
gillnet_status load_list(list_loader *self, list_role role, const char *path, gillnet_error *error);

/* Adds an entry that is in no feed. */
gillnet_status load_entry(list_loader *self, list_role role, gillnet_bytes entry,
                          gillnet_bytes label, gillnet_error *error);

/* Fails if there were tables, and none had a label column that was named. */
gillnet_status finish_loading(list_loader *self, gillnet_error *error);

/* Compiles the entries to find and then those to allow. Of `rules`, it fills in the labels, kinds,
 * feeds, listings and respell_name. */
gillnet_status compile_loaded(const list_loader *self, const gillnet_compile_options *rules,
                              gillnet_dict **out, gillnet_error *error);

/* Compiles the patterns of `dict` again, with the entries to allow after them. `metadata` takes the
 * place of its own. Its patterns must not have had their own ignore_ascii_case. */
gillnet_status recompile_allowing(const list_loader *self, const gillnet_dict *dict,
                                  gillnet_bytes metadata, size_t threads, gillnet_dict **out,
                                  gillnet_error *error);

/* It may be called again, and from the `on_copied` of the rules. */
void list_loader_free(list_loader *self);

#endif
