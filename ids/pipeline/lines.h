/* Findings with the lines that they will be written as. Workers print these ahead, because the one
 * thread that writes them could print only a few hundred thousand a second. */
#ifndef IDS_PIPELINE_LINES_H
#define IDS_PIPELINE_LINES_H

#include "ids/alerts/alerts.h"

/* Empty when zeroed. */
typedef struct finding_lines {
    finding_list findings;
    buffer text;
    id_list ends; /* of the first findings' lines */
} finding_lines;

/* Prints those that are likely to be written, as far as a limit on memory allows. */
void print_ahead(finding_lines *self, const printer *style, const gillnet_dict *words);

/* Empty if that finding was not printed. */
span line_of(const finding_lines *self, size_t index);

void finding_lines_clear(finding_lines *self);
void finding_lines_free(finding_lines *self);

#endif
