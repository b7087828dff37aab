#include "server/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

#include "base/cleanup.h"

typedef struct addrinfo addrinfo_list;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(addrinfo_list, freeaddrinfo)

// ADDR:PORT or [ADDR]:PORT. A port alone is on loopback, and `:PORT` on every address.
static struct error *resolve(const char *text, struct addrinfo **addresses)
{
    static const char fix[] = "write it as 127.0.0.1:7420 or [::1]:7420";
    const char *colon = strrchr(text, ':');
    const char *port = colon ? colon + 1 : text;
    g_autofree char *host = colon ? g_strndup(text, colon - text) : g_strdup("127.0.0.1");
    if (!g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL))
        return error_new(CODE_USAGE, fix, "'%s' does not end in a port from 0 to 65535", text);
    g_strstrip(g_strdelimit(host, "[]", ' '));
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int problem = getaddrinfo(*host ? host : "0.0.0.0", port, &wanted, addresses);
    return problem
               ? error_new(CODE_USAGE, fix, "cannot listen on %s: %s", text, gai_strerror(problem))
               : NULL;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    in_addr_t number = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
    return number >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static char *url_of(int fd, bool tls)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool everywhere = strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
    return g_uri_join(G_URI_FLAGS_NONE, tls ? "https" : "http", NULL,
                      everywhere ? g_get_host_name() : host, (int)g_ascii_strtoll(port, NULL, 10),
                      "", NULL, NULL);
}

struct error *listener_open(const struct serve_options *options, int *fd, char **url)
{
    g_autoptr(addrinfo_list) addresses = NULL;
    TRY(resolve(options->listen, &addresses));
    if (!is_loopback(addresses->ai_addr) && !options->tls_cert && !options->behind_proxy)
        return error_new(CODE_USAGE,
                         "add --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS; or "
                         "stay on loopback and use: ssh -L 7420:127.0.0.1:7420 HOST",
                         "without TLS, listening on %s would send the token in the clear",
                         options->listen);

    AUTO_FD int opened = socket(addresses->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (opened < 0 || setsockopt(opened, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(opened, addresses->ai_addr, addresses->ai_addrlen) < 0 ||
        listen(opened, SOMAXCONN) < 0)
        return error_new(errno == EADDRINUSE ? CODE_CONFLICT : CODE_IO,
                         "choose another with --listen; 127.0.0.1:0 picks a free port",
                         "cannot listen on %s: %m", options->listen);
    *url = url_of(opened, options->tls_cert);
    *fd = g_steal_fd(&opened);
    return NULL;
}
