/* shelf.h - the node's files in the folder of parts (common/parts.h), and what others left there.
 *
 * If the folder beside the report cannot be written, the files go to a refuge instead.
 */
#ifndef JP_SHELF_H
#define JP_SHELF_H

#include "common/parts.h"

struct jp_shelf {
    const char *run;
    char *report; /* where it should go */
    char *stem;   /* of this node's journal */
    int first_rank;
    bool uneven; /* some of the node's ranks are not profiled, which others should know */
    _Atomic bool delivered; /* rank 0 has the journal, so a failed save need not be tried again */
    char *folder;           /* NULL until something has been saved */
    int fd;
    bool recycling;             /* the draft's name is that of an old journal, to be written over */
    int refuge;                 /* how many places have failed */
    struct jp_error trouble;    /* why the first one did */
    char *running;              /* another node's journal that was last seen running */
    double saved_at, file_time; /* our last write, by jp_now() and by the file system's clock */
};

/* Takes `report` over. */
void jp_shelf_init(struct jp_shelf *shelf, const char *run, char *report, int first_rank,
                   bool uneven);

/* Replaces the node's journal, atomically. False if no place would take it. */
bool jp_shelf_save(struct jp_shelf *shelf, const GByteArray *journal, bool final);

/* Renews the date of the running journal. */
void jp_shelf_touch(struct jp_shelf *shelf);

/* Copies the stream on `connection` into the file of gathered journals, and syncs it. `tick` is
 * called now and then meanwhile. */
bool jp_shelf_store(struct jp_shelf *shelf, int connection, void (*tick)(void *), void *data);

/* Creates the run's empty file with that ending. False if it exists or cannot be made. */
bool jp_shelf_mark(struct jp_shelf *shelf, const char *ending);

/* Removes that file, and the folder if that leaves it empty. */
void jp_shelf_unmark(struct jp_shelf *shelf, const char *ending);

/* Whether there is a file whose name is the run id and `ending`. */
bool jp_shelf_has(const struct jp_shelf *shelf, const char *ending);

/* Whether this node's final journal is still there, and whether rank 0's is. */
bool jp_shelf_has_own(const struct jp_shelf *shelf);
bool jp_shelf_has_rank_0(const struct jp_shelf *shelf);

/* Whether another node's ranks are still running, by a journal that keeps being replaced. */
bool jp_shelf_others_run(struct jp_shelf *shelf, double age);

/* Removes the node's journal, and the folder if that leaves it empty. */
void jp_shelf_clear(struct jp_shelf *shelf);

#endif
