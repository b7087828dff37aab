#include "server/continuous/push.h"

#include <string.h>

#include "base/clock.h"
#include "server/continuous/push_batch.h"
#include "server/continuous/segments.h"
#include "server/http/client.h"
#include "server/http/secret.h"
#include "server/locked.h"
#include "server/ticker.h"

#define PUSH_PATH "/push.v1.PusherService/Push"
// A frame lacks the very latest samples, and their names may come a frame later.
#define SETTLING_S 2
#define TIMEOUT_S 10
#define LAST_ATTEMPT_S 3

enum { HTTP_BAD_REQUEST = 400, HTTP_TOO_LARGE = 413, HTTP_UNPROCESSABLE = 422 };

struct push {
    const struct serve_options *options;
    const char *folder;
    struct store *store;
    char *url;
    GStrv headers;
    struct ticker *ticker;
    atomic_bool aborting;

    // For the ticker's thread alone.
    double pushed_until_unix_s;
    GQueue backlog; // bodies, oldest first
    bool failing;
    bool overflowing;

    GMutex lock;
    struct push_totals totals;
};

static void remove_oldest(struct push *push, uint64_t *counter)
{
    g_autofree char *body = g_queue_pop_head(&push->backlog);
    LOCKED(&push->lock);
    push->totals.backlog_bytes -= strlen(body);
    ++*counter;
}

// The newest batch stays whatever its size. A run of losses is printed when it begins.
static void trim_backlog(struct push *push)
{
    bool was_overflowing = push->overflowing;
    push->overflowing &= push->backlog.length > 1;
    while (push->backlog.length > 1 &&
           push->totals.backlog_bytes > push->options->push_backlog_bytes) {
        remove_oldest(push, &push->totals.dropped);
        push->overflowing = true;
    }
    if (!push->overflowing || was_overflowing)
        return;
    AUTO_ERROR loss = error_new(
        CODE_DATA_LIMIT,
        "bring the server back, or raise --push-backlog; the agent still serves those times",
        "the backlog for %s is full, so its oldest batches are dropped", push->url);
    error_print(loss);
}

static struct error *collect(struct push *push, double until_unix_s)
{
    double since_unix_s = push->pushed_until_unix_s;
    if (until_unix_s <= since_unix_s)
        return NULL;
    push->pushed_until_unix_s = until_unix_s;
    AUTO_FILESET files = NULL;
    AUTO_LOAN struct loan loan = {0};
    char *body = NULL;
    TRY(segments_in_range(push->folder, since_unix_s, until_unix_s, &files));
    TRY(store_borrow(push->store, files, &loan));
    TRY(push_batch(loan.profile, since_unix_s, until_unix_s, push->options->push_labels, &body));
    if (!body)
        return NULL;

    g_queue_push_tail(&push->backlog, body);
    g_mutex_lock(&push->lock);
    push->totals.backlog_bytes += strlen(body);
    g_mutex_unlock(&push->lock);
    trim_backlog(push);
    return NULL;
}

// Such a batch would keep all later ones waiting for ever. Any other refusal may pass, as the 404
// of a proxy does while the server behind it restarts.
static bool blames_batch(unsigned status)
{
    return status == HTTP_BAD_REQUEST || status == HTTP_TOO_LARGE || status == HTTP_UNPROCESSABLE;
}

static struct error *send_oldest(struct push *push, long timeout_s)
{
    struct call call = {"POST",
                        push->url,
                        (const char *const *)push->headers,
                        g_queue_peek_head(&push->backlog),
                        push->options->ca_file,
                        timeout_s,
                        &push->aborting};
    unsigned status = 0;
    g_autoptr(GString) reply = g_string_new(NULL);
    TRY(client_call(&call, &status, reply));
    if (http_succeeded(status)) {
        remove_oldest(push, &push->totals.sent);
        return NULL;
    }
    if (blames_batch(status))
        remove_oldest(push, &push->totals.dropped);
    return error_new(CODE_UNREACHABLE, "check --push, --push-tenant and --push-auth-file",
                     "%s answered %u: %.200s", push->url, status, reply->str);
}

// A failure is printed when it begins, and not again until something has gone through.
static void push_until(struct push *push, double until_unix_s, long patience_s)
{
    AUTO_ERROR error = collect(push, until_unix_s);
    if (error && error->code == CODE_FILTER_EMPTY)
        g_clear_pointer(&error, error_free);
    uint64_t end_ns = clock_now_ns() + patience_s * NS_PER_S;
    while (!error && push->backlog.length && clock_now_ns() < end_ns && !push->aborting) {
        error = send_oldest(push, patience_s);
        push->failing &= error != NULL;
    }
    if (!error || push->aborting)
        return;
    if (!push->failing)
        error_print(error);
    push->failing = true;
    LOCKED(&push->lock);
    push->totals.failures++;
}

static void on_tick(void *context)
{
    struct push *push = context;
    push_until(push, segments_written_until(push->folder) - SETTLING_S, TIMEOUT_S);
}

static struct error *make_headers(const struct serve_options *options, GStrv *headers)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    if (options->push_auth_file) {
        g_autofree char *secret = NULL;
        TRY(secret_read(options->push_auth_file, &secret));
        g_autofree char *pair =
            strchr(secret, ':') ? g_base64_encode((guchar *)secret, strlen(secret)) : NULL;
        g_ptr_array_add(list, g_strconcat("Authorization: ", pair ? "Basic " : "Bearer ",
                                          pair ? pair : secret, NULL));
    }
    if (options->push_tenant)
        g_ptr_array_add(list, g_strconcat("X-Scope-OrgID: ", options->push_tenant, NULL));
    g_ptr_array_add(list, NULL);
    *headers = (GStrv)g_ptr_array_steal(list, NULL);
    return NULL;
}

struct error *push_start(const struct serve_options *options, const char *results_folder,
                         struct store *store, struct push **out)
{
    bool in_the_clear = false;
    TRY(client_check_url(options->push_url, &in_the_clear));
    if (in_the_clear && options->push_auth_file)
        return error_new(CODE_USAGE, "push to an https address",
                         "plain HTTP would send what is in %s in the clear",
                         options->push_auth_file);
    GStrv headers = NULL;
    TRY(make_headers(options, &headers));
    bool complete = g_str_has_suffix(options->push_url, PUSH_PATH);
    struct push *push = g_new(struct push, 1);
    *push = (struct push){
        .options = options,
        .folder = results_folder,
        .store = store,
        .url = g_build_path("/", options->push_url, complete ? NULL : PUSH_PATH, NULL),
        .headers = headers,
        .pushed_until_unix_s = unix_now_s(),
    };
    push->ticker = ticker_start("push", options->push_interval_ns, on_tick, push);
    *out = push;
    return NULL;
}

void push_stop(struct push *push)
{
    push->aborting = true;
    g_clear_pointer(&push->ticker, ticker_stop);
    push->aborting = false;
    push_until(push, unix_now_s(), LAST_ATTEMPT_S);
}

void push_destroy(struct push *push)
{
    if (!push)
        return;
    ticker_stop(push->ticker);
    g_queue_clear_full(&push->backlog, g_free);
    g_strfreev(push->headers);
    g_free(push->url);
    g_free(push);
}

struct push_totals push_totals(struct push *push)
{
    LOCKED(&push->lock);
    return push->totals;
}
