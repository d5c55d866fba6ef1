#include "common/measure.h"

const char *const jp_scope_names[JP_SCOPES] = {"hwthread", "core", "rank",   "socket",
                                               "numa",     "node", "device", "job"};
const char *const jp_kind_names[JP_KINDS] = {"gauge", "peak", "total", "rate", "event", "formula"};
const char *const jp_combine_names[JP_COMBINES] = {"sum", "mean", "max"};
const char *const jp_rank_state_names[JP_RANK_STATES] = {"starting", "running", "finalized",
                                                         "aborted",  "exited",  "killed"};
const char *const jp_family_names[JP_FAMILIES] = {"p2p",       "wait", "poll",        "collective",
                                                  "one_sided", "io",   "communicator"};
