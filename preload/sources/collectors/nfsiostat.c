/* nfsiostat.c - bytes moved on each NFS mount, from /proc/self/mountstats. */
#include "common/clock.h"
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/self/mountstats";

/* By applications through the cache, by applications directly, and to or from the server. */
static const struct jp_flow flows[] = {
    JP_FLOW("nfsio_nread", "bytes", 1, true),
    JP_FLOW("nfsio_nwrite", "bytes", 1, true),
    JP_FLOW("nfsio_dread", "bytes", 1, false),
    JP_FLOW("nfsio_dwrite", "bytes", 1, false),
    JP_FLOW("nfsio_nfsread", "bytes", 1, true),
    JP_FLOW("nfsio_nfswrite", "bytes", 1, true),
    JP_FLOW("nfsio_pageread", "4K_pages", 1, false),
    JP_FLOW("nfsio_pagewrite", "4K_pages", 1, false),
};
enum { FLOWS = G_N_ELEMENTS(flows) };

struct mount {
    const char *server, *folder; /* with the kernel's escapes */
    uint64_t age_s;
};

/* Mounts of one file system share its counters. */
struct file_system {
    char *name; /* of the first of them */
    char *identity;
    unsigned round; /* in which it was last reported */
    uint64_t age_s; /* at that time */
};

struct nfsiostat {
    struct jp_collector base;
    GPtrArray *systems;
    GHashTable *by_mount;
    unsigned round;
    double last_read;
};

static void free_file_system(void *data)
{
    struct file_system *system = data;
    g_free(system->name);
    g_free(system->identity);
    g_free(system);
}

/* The file system's device number, which only mountinfo gives; failing that, its export. */
static char *identity(struct jp_files *files, const struct mount *mount)
{
    const char *found = mount->server;
    char *text = jp_files_text(files, "proc/self/mountinfo", NULL);
    for (char *line; (line = jp_next_line(&text));) {
        const char *words[5];
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            words[i] = jp_next_word(&line);
        if (g_strcmp0(words[4], mount->folder) == 0 && strstr(line, "- nfs"))
            found = words[2];
    }
    return g_strdup(found);
}

static struct file_system *file_system_of(struct nfsiostat *self, const struct mount *mount)
{
    g_autofree char *key = g_strconcat(mount->server, " ", mount->folder, NULL);
    struct file_system *system = g_hash_table_lookup(self->by_mount, key);
    if (system)
        return system;
    bool by_server = jp_option_flag(&self->base, "use_server_as_stype", false);
    g_autofree char *name = g_strcompress(by_server ? mount->server : mount->folder);
    g_autofree char *id = identity(self->base.files, mount);
    /* Device numbers are reused, so only a file system that is mounted now can be the same. */
    for (guint i = 0; i < self->systems->len; i++) {
        struct file_system *other = self->systems->pdata[i];
        if (other->round == self->round &&
            (!strcmp(other->identity, id) || !strcmp(other->name, name)))
            system = other;
    }
    if (!system) {
        system = g_new0(struct file_system, 1);
        system->name = g_steal_pointer(&name);
        system->identity = g_steal_pointer(&id);
        g_ptr_array_add(self->systems, system);
    }
    g_hash_table_insert(self->by_mount, g_steal_pointer(&key), system);
    return system;
}

static void put_mount(struct nfsiostat *self, const struct mount *mount, const uint64_t *counts)
{
    g_autofree char *folder = g_strcompress(mount->folder);
    if (jp_option_lists(&self->base, "exclude_filesystem", folder) ||
        jp_option_lists(&self->base, "exclude_filesystem", mount->server))
        return;
    struct file_system *system = file_system_of(self, mount);
    if (system->round == self->round)
        return;
    struct jp_where where = jp_at_device(system->name, true);
    /* What the automounter has mounted since the last reading has counted from 0. */
    bool appeared = self->round > 1 && system->round != self->round - 1;
    where.restarted = (appeared || mount->age_s < system->age_s) &&
                      (double)mount->age_s <= jp_now() - self->last_read + 1;
    system->age_s = mount->age_s;
    for (size_t i = 0; i < FLOWS; i++)
        jp_collector_put_flow(&self->base, &flows[i], where, counts[i]);
    system->round = self->round;
}

/* "device <server> mounted on <folder> with fstype <type>", without its first word. */
static struct mount parse_mount(char *line)
{
    const char *words[7];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = jp_next_word(&line);
    bool nfs = g_strcmp0(words[6], "nfs") == 0 || g_strcmp0(words[6], "nfs4") == 0;
    return (struct mount){nfs ? words[0] : NULL, words[3], UINT64_MAX};
}

static int read_nfsiostat(struct jp_collector *base, struct jp_error *err)
{
    struct nfsiostat *self = (struct nfsiostat *)base;
    /* A copy, since a new mount is looked up in another file. */
    g_autofree char *copy = g_strdup(jp_files_text(base->files, path, err));
    if (!copy)
        return -1;
    self->round++;
    struct mount mount = {0};
    for (char *text = copy, *line; (line = jp_next_line(&text));) {
        const char *key = jp_next_word(&line);
        uint64_t counts[FLOWS];
        if (g_strcmp0(key, "device") == 0)
            mount = parse_mount(line);
        else if (g_strcmp0(key, "age:") == 0)
            jp_next_numbers(&line, &mount.age_s, 1);
        else if (mount.server && g_strcmp0(key, "bytes:") == 0 &&
                 jp_next_numbers(&line, counts, FLOWS) == FLOWS)
            put_mount(self, &mount, counts);
    }
    self->last_read = jp_now();
    return 0;
}

static int start_nfsiostat(struct jp_collector *base, struct jp_error *err)
{
    struct nfsiostat *self = (struct nfsiostat *)base;
    self->by_mount = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->systems = g_ptr_array_new_with_free_func(free_file_system);
    const char *text = jp_files_text(base->files, path, err);
    if (!text)
        return -1;
    if (!strstr(text, " fstype nfs ") && !strstr(text, " fstype nfs4 ") &&
        !strstr(text, " fstype autofs"))
        return jp_fail(err, "no NFS mount");
    return 0;
}

static void stop_nfsiostat(struct jp_collector *base)
{
    struct nfsiostat *self = (struct nfsiostat *)base;
    g_clear_pointer(&self->by_mount, g_hash_table_unref);
    g_clear_pointer(&self->systems, g_ptr_array_unref);
}

static const struct jp_option options[] = {
    {"exclude_filesystem", JP_OPTION_LIST},
    {"use_server_as_stype", JP_OPTION_FLAG},
    JP_FLOW_OPTIONS,
    {0},
};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct nfsiostat),
    .start = start_nfsiostat,
    .read = read_nfsiostat,
    .stop = stop_nfsiostat,
};
/* The automounter drops an idle mount, and its counts, after 300 s by default. */
JP_COLLECTOR(nfsiostat, .by_default = true, .max_interval_s = 120);
