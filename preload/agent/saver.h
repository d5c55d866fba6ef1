/* saver.h - a thread that puts journals on the shelf, so that a slow file system holds up nothing.
 *
 * The shelf is the thread's from a hand-over until jp_saver_await() has returned true.
 */
#ifndef JP_SAVER_H
#define JP_SAVER_H

#include "preload/agent/shelf.h"

struct jp_saver;

/* Lives as long as the process, since its thread may be blocked for good. */
struct jp_saver *jp_saver_start(struct jp_shelf *shelf);

/* Keeps a reference to `journal`, which must not change. It replaces one that is still waiting. */
void jp_saver_hand_over(struct jp_saver *saver, GByteArray *journal, bool final);

/* Shows other nodes that this one is alive, unless a journal is on its way anyway. */
void jp_saver_touch(struct jp_saver *saver);

/* Whether all has been done, after waiting `seconds` at most. */
bool jp_saver_await(struct jp_saver *saver, double seconds);

#endif
