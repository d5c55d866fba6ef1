/* nfs4stat.c - the NFSv4 client's operations, from /proc/net/rpc/nfs. */
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/net/rpc/nfs";

/* The file gives positions and no names. These are nfsstat's, for the operations of NFS 4.0. Later
 * ones have changed places between kernels, so they count in the total only. */
/* clang-format off */
#define OP(name, is_main) {{"nfs4_" #name, "operations", .kind = JP_KIND_TOTAL}, is_main}
static const struct jp_offer operations[] = {
    OP(null, false),        OP(read, true),         OP(write, true),        OP(commit, false),
    OP(open, true),         OP(open_conf, false),   OP(open_noat, false),   OP(open_dgrd, false),
    OP(close, false),       OP(setattr, false),     OP(fsinfo, false),      OP(renew, false),
    OP(setclntid, false),   OP(confirm, false),     OP(lock, false),        OP(lockt, false),
    OP(locku, false),       OP(access, false),      OP(getattr, false),     OP(lookup, false),
    OP(lookup_root, false), OP(remove, false),      OP(rename, false),      OP(link, false),
    OP(symlink, false),     OP(create, false),      OP(pathconf, false),    OP(statfs, false),
    OP(readlink, false),    OP(readdir, false),     OP(server_caps, false), OP(delegreturn, false),
    OP(getacl, false),      OP(setacl, false),      OP(fs_locations, false),
    OP(rel_lkowner, false), OP(secinfo, false),
};
/* clang-format on */
static const struct jp_offer total = OP(total, true);

enum { MOST_OPERATIONS = 128 };

/* Returns how many counts there are, or 0. */
static size_t read_counts(struct jp_collector *self, uint64_t *counts, struct jp_error *err)
{
    char *text = jp_files_text(self->files, path, err);
    if (!text)
        return 0;
    for (char *line; (line = jp_next_line(&text));) {
        uint64_t stated;
        if (g_strcmp0(jp_next_word(&line), "proc4") == 0 && jp_next_numbers(&line, &stated, 1) &&
            stated > 0 && jp_next_numbers(&line, counts, MOST_OPERATIONS) == stated)
            return stated;
    }
    jp_fail(err, "no complete NFSv4 line in /%s", path);
    return 0;
}

static int start_nfs4stat(struct jp_collector *self, struct jp_error *err)
{
    uint64_t counts[MOST_OPERATIONS];
    return read_counts(self, counts, err) ? 0 : -1;
}

static void put(struct jp_collector *self, const struct jp_offer *offer, long double count,
                long double wrap, bool reset)
{
    /* Configurations exclude an operation by its name without the prefix. */
    if (!jp_json_lists(self->excluded, offer->measure.name + strlen("nfs4_")))
        jp_collector_put(self, offer,
                         (struct jp_where){JP_SCOPE_NODE, .wrap = wrap, .restarted = reset}, count);
}

static int read_nfs4stat(struct jp_collector *self, struct jp_error *err)
{
    uint64_t counts[MOST_OPERATIONS] = {0};
    size_t count = read_counts(self, counts, err);
    if (!count)
        return -1;
    long double wraps[MOST_OPERATIONS];
    uint32_t sum = 0; /* wraps as its terms do */
    bool reset = jp_collector_wraps(self, "", counts, MOST_OPERATIONS, wraps);
    for (size_t i = 0; i < count; i++) {
        if (i < G_N_ELEMENTS(operations))
            put(self, &operations[i], counts[i], wraps[i], reset);
        sum += (uint32_t)counts[i];
    }
    put(self, &total, sum, 0x1p32L, reset);
    return 0;
}

/* "nfsstat" names a program, which is not needed here. */
static const struct jp_option options[] = {{"nfsstat", JP_OPTION_TEXT}, {0}};

static const struct jp_collector_type type = {
    .options = options, .start = start_nfs4stat, .read = read_nfs4stat};
JP_COLLECTOR(nfs4stat, .by_default = true, .max_interval_s = 600);
