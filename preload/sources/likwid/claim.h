/* claim.h - which jobprof run holds the node's counters, and what the last one left in them.
 *
 * Both have to work across users and outlast a batch system's private /tmp, and neither may give
 * one user a path to plant for another. So the lock is on a file of sysfs, and the record is a
 * System V segment, which lasts until the node restarts. Anyone can write to the record, so it is
 * only ever compared with registers, and never says which ones to access.
 */
#ifndef JP_LIKWID_CLAIM_H
#define JP_LIKWID_CLAIM_H

#include "common/error.h"

#include <stdint.h>

enum { JP_CLAIM_ENTRIES = 1 << 16 };

struct jp_claim_entry {
    uint32_t where, device, address;
    uint64_t value;
};

struct jp_claim_record {
    uint32_t changing; /* the registers were being programmed, so the values may be out of date */
    uint32_t count;
    struct jp_claim_entry entries[JP_CLAIM_ENTRIES];
};

struct jp_claim;

/* NULL if another run holds the counters. The claim ends with the process at the latest. */
struct jp_claim *jp_claim_take(struct jp_error *err);

struct jp_claim_record *jp_claim_record(struct jp_claim *claim);

/* A record that has entries stays for the next run. Accepts NULL. */
void jp_claim_release(struct jp_claim *claim);

#endif
