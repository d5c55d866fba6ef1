/* output.h - a file that appears whole or not at all. */
#ifndef JP_OUTPUT_H
#define JP_OUTPUT_H

#include "common/error.h"

#include <stdio.h>

struct jp_output {
    FILE *stream;
    char *path, *draft; /* devices and pipes are written in place, and have no draft */
};

/* Starts to write `path`, or standard output if that is NULL. Refuses to replace a report. */
int jp_output_open(struct jp_output *output, const char *path, struct jp_error *err);

/* Closes the stream, and fails if anything written to it was lost. */
int jp_output_finish(struct jp_output *output, struct jp_error *err);

/* Puts a finished file in its place. */
int jp_output_publish(struct jp_output *output, struct jp_error *err);

/* Removes what has not been published. Accepts a zeroed output. */
void jp_output_close(struct jp_output *output);

#endif
