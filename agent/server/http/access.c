#include "server/http/access.h"

#include <string.h>

#include "base/clock.h"
#include "server/http/secret.h"
#include "server/locked.h"

#define TICKET_SLOTS 256

// Secrets are compared by their hashes, so that the time taken tells nothing, not even a length.
struct digest {
    uint8_t bytes[32];
};

struct ticket {
    struct digest digest;
    uint64_t expires_ns;
};

struct access {
    const struct serve_options *options;
    char *new_token;
    struct digest full;
    struct digest read;

    GMutex lock;
    struct ticket tickets[TICKET_SLOTS]; // a ring: the newest replaces the oldest
    unsigned issued;
};

static struct digest digest_of(const char *secret)
{
    struct digest digest;
    size_t size = sizeof digest.bytes;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)secret, -1);
    g_checksum_get_digest(checksum, digest.bytes, &size);
    return digest;
}

static bool digests_equal(const struct digest *a, const struct digest *b)
{
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < sizeof a->bytes; i++)
        difference |= a->bytes[i] ^ b->bytes[i];
    return difference == 0;
}

struct error *access_create(const struct serve_options *options, struct access **out)
{
    g_autofree char *full = NULL, *read = NULL;
    TRY(secret_find_token(options->token_file, &full));
    if (options->read_token_file)
        TRY(secret_read(options->read_token_file, &read));
    else
        read = secret_generate();
    if (g_strcmp0(full, read) == 0)
        return error_new(CODE_USAGE, "make another: openssl rand -hex 24",
                         "the read-only token is the same as the full one");
    // Recorders, and the commands that they launch, inherit the environment.
    g_unsetenv(TOKEN_VARIABLE);

    struct access *access = g_new0(struct access, 1);
    access->options = options;
    access->new_token = full ? NULL : secret_generate();
    access->full = digest_of(full ? full : access->new_token);
    access->read = digest_of(read);
    *out = access;
    return NULL;
}

void access_destroy(struct access *access)
{
    if (!access)
        return;
    g_free(access->new_token);
    g_free(access);
}

const char *access_new_token(const struct access *access)
{
    return access->new_token;
}

// "example.com:80" gives "example.com", and "[::1]:80" gives "::1".
static char *host_of(const char *authority)
{
    return *authority == '[' ? g_strndup(authority + 1, strcspn(authority + 1, "]"))
                             : g_strndup(authority, strcspn(authority, ":"));
}

static bool is_listed(const GPtrArray *list, const char *text)
{
    for (unsigned i = 0; list && i < list->len; i++)
        if (g_ascii_strcasecmp(list->pdata[i], text) == 0)
            return true;
    return false;
}

static bool is_allowed_host(const struct access *access, const char *authority)
{
    g_autofree char *host = host_of(authority);
    const GPtrArray *allowed = access->options->allowed_hosts;
    return is_listed(allowed, host) || is_listed(allowed, authority);
}

// A page can reach loopback under a name whose DNS its author controls. It cannot do so under an
// address, nor get past the certificate of an agent that serves TLS.
static struct error *check_host(const struct access *access, const char *authority)
{
    if (!authority || access->options->tls_cert || is_allowed_host(access, authority))
        return NULL;
    g_autofree char *host = host_of(authority);
    if (g_hostname_is_ip_address(host) || g_ascii_strcasecmp(host, "localhost") == 0 ||
        g_ascii_strcasecmp(host, g_get_host_name()) == 0)
        return NULL;
    return error_new(CODE_FORBIDDEN, "if that is its name, start it with --allow-host and the name",
                     "this agent does not answer to the Host '%s'", host);
}

struct error *access_check_site(const struct access *access, struct exchange *exchange)
{
    const char *host = exchange_header(exchange, "host");
    const char *origin = exchange_header(exchange, "origin");
    TRY(check_host(access, host));
    if (!origin)
        return NULL;
    if (is_listed(access->options->allowed_origins, origin)) {
        reply_header(exchange, "Access-Control-Allow-Origin", "%s", origin);
        reply_header(exchange, "Access-Control-Expose-Headers", "ETag, Content-Disposition");
        return NULL;
    }
    const char *separator = strstr(origin, "://");
    const char *authority = separator ? separator + strlen("://") : NULL;
    if (authority &&
        ((host && g_ascii_strcasecmp(authority, host) == 0) || is_allowed_host(access, authority)))
        return NULL;
    return error_new(CODE_FORBIDDEN,
                     "start the agent with --allow-origin for another site, or with --allow-host "
                     "for the name of its own proxy",
                     "pages from the Origin '%s' may not use this agent", origin);
}

static char *token_of(const char *authorization)
{
    size_t scheme = strcspn(authorization, " ");
    const char *credentials = authorization + scheme + strspn(authorization + scheme, " ");
    if (g_ascii_strncasecmp(authorization, "Bearer ", scheme + 1) == 0)
        return g_strchomp(g_strdup(credentials));
    if (g_ascii_strncasecmp(authorization, "Basic ", scheme + 1) != 0)
        return NULL;
    size_t size = 0;
    g_autofree char *pair = (char *)g_base64_decode(credentials, &size);
    const char *colon = memchr(pair, ':', size);
    return colon ? g_strndup(colon + 1, pair + size - colon - 1) : NULL;
}

static enum role role_of_token(const struct access *access, const char *authorization)
{
    g_autofree char *token = token_of(authorization);
    struct digest digest = digest_of(token ? token : "");
    bool full = digests_equal(&digest, &access->full);
    bool read = digests_equal(&digest, &access->read);
    return full ? ROLE_FULL : read ? ROLE_READ : ROLE_NONE;
}

static bool redeem_ticket(struct access *access, const char *text)
{
    struct digest digest = digest_of(text);
    LOCKED(&access->lock);
    for (struct ticket *ticket = access->tickets; ticket < access->tickets + TICKET_SLOTS;
         ticket++) {
        if (digests_equal(&digest, &ticket->digest) && clock_now_ns() < ticket->expires_ns) {
            ticket->expires_ns = 0;
            return true;
        }
    }
    return false;
}

struct error *access_authenticate(struct access *access, struct exchange *exchange)
{
    const char *authorization = exchange_header(exchange, "authorization");
    const char *ticket = exchange_take(exchange, "ticket");
    if (authorization)
        exchange->role = role_of_token(access, authorization);
    if (!exchange->role && ticket && strcmp(exchange->method, "GET") == 0 &&
        redeem_ticket(access, ticket))
        exchange->role = ROLE_READ;
    if (exchange->role)
        return NULL;
    // A Basic challenge would make browsers ask for a password, and then send it unasked.
    reply_header(exchange, "WWW-Authenticate", "Bearer realm=\"hotline\"");
    if (ticket)
        return error_new(CODE_UNAUTHORIZED, "get another from POST /api/v1/tickets",
                         "a ticket is good for one GET request, within %d s", TICKET_LIFETIME_S);
    return error_new(CODE_UNAUTHORIZED,
                     "send 'Authorization: Bearer TOKEN', with the token that the agent printed or "
                     "read from its --token-file",
                     "%s", authorization ? "the token is wrong" : "the request has no token");
}

char *access_issue_ticket(struct access *access)
{
    char *text = secret_generate();
    LOCKED(&access->lock);
    access->tickets[access->issued++ % TICKET_SLOTS] =
        (struct ticket){digest_of(text), clock_now_ns() + TICKET_LIFETIME_S * NS_PER_S};
    return text;
}
