#include "preload/agent/saver.h"

struct jp_saver {
    struct jp_shelf *shelf;
    GThread *thread; /* NULL if none could be started; then the caller does the work */
    GMutex lock;
    GCond changed;
    bool asked, busy;
    GByteArray *journal; /* NULL to touch the last one */
    bool final;
};

/* Called with the lock held. */
static void work(struct jp_saver *saver)
{
    g_autoptr(GByteArray) journal = g_steal_pointer(&saver->journal);
    bool final = saver->final;
    saver->asked = false;
    saver->busy = true;
    g_mutex_unlock(&saver->lock);
    if (journal)
        jp_shelf_save(saver->shelf, journal, final);
    else
        jp_shelf_touch(saver->shelf);
    g_mutex_lock(&saver->lock);
    saver->busy = false;
    g_cond_broadcast(&saver->changed);
}

static void *serve(void *data)
{
    struct jp_saver *saver = data;
    g_mutex_lock(&saver->lock);
    for (;;) {
        if (saver->asked)
            work(saver);
        else
            g_cond_wait(&saver->changed, &saver->lock);
    }
    return NULL;
}

struct jp_saver *jp_saver_start(struct jp_shelf *shelf)
{
    struct jp_saver *saver = g_new0(struct jp_saver, 1);
    saver->shelf = shelf;
    g_mutex_init(&saver->lock);
    g_cond_init(&saver->changed);
    saver->thread = g_thread_try_new(NULL, serve, saver, NULL);
    return saver;
}

void jp_saver_hand_over(struct jp_saver *saver, GByteArray *journal, bool final)
{
    g_mutex_lock(&saver->lock);
    if (journal) {
        g_clear_pointer(&saver->journal, g_byte_array_unref);
        saver->journal = g_byte_array_ref(journal);
        saver->final = final;
    }
    saver->asked = true;
    if (!saver->thread)
        work(saver);
    g_mutex_unlock(&saver->lock);
    g_cond_broadcast(&saver->changed);
}

void jp_saver_touch(struct jp_saver *saver)
{
    jp_saver_hand_over(saver, NULL, false);
}

bool jp_saver_await(struct jp_saver *saver, double seconds)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)(seconds * 1e6);
    g_mutex_lock(&saver->lock);
    while ((saver->asked || saver->busy) &&
           g_cond_wait_until(&saver->changed, &saver->lock, deadline))
        continue;
    bool idle = !saver->asked && !saver->busy;
    g_mutex_unlock(&saver->lock);
    return idle;
}
