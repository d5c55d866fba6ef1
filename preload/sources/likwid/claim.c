#include "preload/sources/likwid/claim.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE "/sys/devices/system/cpu/possible"
#define KEY_PREFIX 0x4A000000
/* The previous step of the same batch job may still be letting go. */
#define PATIENCE_S 0.25

struct jp_claim {
    int lock, segment;
    struct jp_claim_record *shared;
    struct jp_claim_record *unshared; /* on a node without System V memory, nothing is reclaimed */
};

static int lock_node(struct jp_error *err)
{
    int fd = open(LOCK_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return jp_fail(err, "cannot open " LOCK_FILE " to lock the counters: %s", strerror(errno));
    for (double deadline = jp_now() + PATIENCE_S; flock(fd, LOCK_EX | LOCK_NB) < 0;) {
        if (jp_now() > deadline) {
            close(fd);
            return jp_fail(err, "another jobprof run holds this node's counters; a job that has "
                                "the node to itself gets them");
        }
        jp_sleep(0.01);
    }
    return fd;
}

/* Named after the locked file, so that exactly those who share the lock share the record. */
static void attach_record(struct jp_claim *claim)
{
    struct stat file;
    if (fstat(claim->lock, &file) < 0)
        return;
    key_t key = KEY_PREFIX | (key_t)((file.st_ino ^ file.st_dev << 16) & 0xFFFFFF);
    claim->segment = shmget(key, sizeof *claim->shared, IPC_CREAT | 0666);
    struct shmid_ds segment;
    if (shmctl(claim->segment, IPC_STAT, &segment) < 0 ||
        segment.shm_segsz != sizeof *claim->shared)
        return; /* some other program's */
    void *memory = shmat(claim->segment, NULL, 0);
    claim->shared = memory == (void *)-1 ? NULL : memory;
}

struct jp_claim *jp_claim_take(struct jp_error *err)
{
    int lock = lock_node(err);
    if (lock < 0)
        return NULL;
    struct jp_claim *claim = g_new0(struct jp_claim, 1);
    claim->lock = lock;
    attach_record(claim);
    if (!claim->shared)
        claim->unshared = g_new0(struct jp_claim_record, 1);
    return claim;
}

struct jp_claim_record *jp_claim_record(struct jp_claim *claim)
{
    return claim->shared ? claim->shared : claim->unshared;
}

void jp_claim_release(struct jp_claim *claim)
{
    if (!claim)
        return;
    if (claim->shared) {
        if (claim->shared->count == 0)
            shmctl(claim->segment, IPC_RMID, NULL); /* another user's stays, empty */
        shmdt(claim->shared);
    }
    close(claim->lock);
    g_free(claim->unshared);
    g_free(claim);
}
