#include "preload/sources/likwid/ledger.h"

#include <glib.h>
#include <math.h>

#define TOLERANCE 0.01
/* Beyond this, not even a last resort. */
#define MOST_DOUBT 0.1

/* One event on one unit. */
struct account {
    gint64 key;
    double seconds, doubt;    /* of what was passed on */
    struct jp_interval held;  /* the last one if it was left out, for the next to take along */
    struct jp_interval spare; /* the best of the rest */
};

struct jp_ledger {
    GHashTable *accounts;
};

struct jp_ledger *jp_ledger_new(void)
{
    struct jp_ledger *ledger = g_new(struct jp_ledger, 1);
    ledger->accounts = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return ledger;
}

static struct account *account_of(struct jp_ledger *ledger, const struct jp_interval *interval)
{
    gint64 key = (gint64)(interval->event.set << 40 | interval->event.event << 16) | interval->id;
    struct account *account = g_hash_table_lookup(ledger->accounts, &key);
    if (!account) {
        account = g_new0(struct account, 1);
        account->key = key;
        g_hash_table_insert(ledger->accounts, &account->key, account);
    }
    return account;
}

static double doubt_of(const struct jp_interval *interval)
{
    return interval->start_doubt + interval->end_doubt;
}

static double relative_doubt(const struct jp_interval *interval)
{
    return interval->seconds > 0 ? doubt_of(interval) / interval->seconds : INFINITY;
}

static void pass_on(struct account *account, const struct jp_interval *interval,
                    struct jp_sample *sample)
{
    account->seconds += interval->seconds;
    account->doubt += doubt_of(interval);
    jp_sample_count(sample, interval->event, interval->scope, interval->id, interval->count,
                    interval->seconds);
}

void jp_ledger_put(struct jp_ledger *ledger, const struct jp_interval *interval,
                   struct jp_sample *sample)
{
    struct account *account = account_of(ledger, interval);
    struct jp_interval whole = *interval;
    if (interval->continues) {
        /* What the interval before had too much, this one has too little. */
        whole.count += account->held.count;
        whole.seconds += account->held.seconds;
        whole.start_doubt =
            account->held.seconds > 0 ? account->held.start_doubt : -interval->start_doubt;
    }
    if (account->doubt + doubt_of(&whole) < TOLERANCE * (account->seconds + whole.seconds)) {
        pass_on(account, &whole, sample);
        account->held = (struct jp_interval){0};
        return;
    }
    account->held = whole;
    if (relative_doubt(&whole) < relative_doubt(&account->spare))
        account->spare = whole;
}

void jp_ledger_settle(struct jp_ledger *ledger, struct jp_sample *sample)
{
    double worst = 0;
    GHashTableIter accounts;
    g_hash_table_iter_init(&accounts, ledger->accounts);
    for (void *each; g_hash_table_iter_next(&accounts, NULL, &each);) {
        struct account *account = each;
        if (account->seconds > 0 || relative_doubt(&account->spare) > MOST_DOUBT)
            continue;
        worst = fmax(worst, relative_doubt(&account->spare));
        pass_on(account, &account->spare, sample);
    }
    if (worst > 0)
        jp_sample_note(sample,
                       "some events were counted so briefly that their rates may be off by "
                       "up to %.0f %%",
                       ceil(100 * worst));
}

void jp_ledger_free(struct jp_ledger *ledger)
{
    g_hash_table_destroy(ledger->accounts);
    g_free(ledger);
}
