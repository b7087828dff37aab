#include "server/http/client.h"

#include <curl/curl.h>
#include <string.h>

#include "base/version.h"
#include "host/library.h"

// clang-format off
#define CURL_FUNCTIONS(X)                                                             \
    X(curl_easy_init) X(curl_easy_cleanup) X(curl_easy_setopt) X(curl_easy_getinfo)   \
    X(curl_easy_perform) X(curl_easy_strerror) X(curl_slist_append) X(curl_slist_free_all)
// clang-format on

// The header's type-checking macros of these names cannot stand for fields.
#undef curl_easy_setopt
#undef curl_easy_getinfo
DEFINE_LIBRARY(curl, "libcurl.so.4", CURL_FUNCTIONS)

#define CONNECT_TIMEOUT_S 10L
#define LARGEST_BODY (1U << 30)
#define LARGEST_COMPLAINT (1U << 16)

struct receiver {
    const struct call *call;
    CURL *handle;
    GString *body;
};

static bool is_loopback(const char *url)
{
    g_autofree char *host = NULL;
    g_uri_split(url, G_URI_FLAGS_ENCODED, NULL, NULL, &host, NULL, NULL, NULL, NULL, NULL);
    return host && (g_ascii_strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
                    (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host)));
}

struct error *client_check_url(const char *url, bool *in_the_clear)
{
    g_autoptr(GUri) parts = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = parts && g_uri_get_host(parts) ? g_uri_get_scheme(parts) : "";
    if (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0)
        return error_new(CODE_USAGE, "write it as http://HOST:PORT or https://HOST:PORT",
                         "the address is not an HTTP URL");
    if (g_uri_get_userinfo(parts) || g_uri_get_query(parts))
        return error_new(CODE_USAGE, "leave that part out, and keep credentials in a file",
                         "the address has a user name or a query");
    *in_the_clear = strcmp(scheme, "http") == 0 && !is_loopback(url);
    return curl_load();
}

static unsigned status_of(CURL *handle)
{
    long status = 0;
    curl.curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return (unsigned)status;
}

static size_t receive(char *data, G_GNUC_UNUSED size_t one, size_t size, void *context)
{
    struct receiver *receiver = context;
    bool success = http_succeeded(status_of(receiver->handle));
    if (success && receiver->call->sink)
        return fwrite(data, 1, size, receiver->call->sink);
    if (receiver->body->len + size > (success ? LARGEST_BODY : LARGEST_COMPLAINT))
        return success ? 0 : size;
    g_string_append_len(receiver->body, data, (gssize)size);
    return size;
}

static int should_abort(void *context, G_GNUC_UNUSED curl_off_t to_receive,
                        G_GNUC_UNUSED curl_off_t received, G_GNUC_UNUSED curl_off_t to_send,
                        G_GNUC_UNUSED curl_off_t sent)
{
    const struct call *call = context;
    return call->abort && *call->abort;
}

static void configure(CURL *handle, const struct call *call)
{
    curl.curl_easy_setopt(handle, CURLOPT_URL, call->url);
    curl.curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call->method);
    curl.curl_easy_setopt(handle, CURLOPT_USERAGENT, "hotline/" HOTLINE_VERSION);
    curl.curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl.curl_easy_setopt(handle, CURLOPT_TIMEOUT, call->timeout_s);
    curl.curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl.curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, should_abort);
    curl.curl_easy_setopt(handle, CURLOPT_XFERINFODATA, call);
    curl.curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "gzip");
    if (is_loopback(call->url))
        curl.curl_easy_setopt(handle, CURLOPT_PROXY, "");
    if (call->ca_file)
        curl.curl_easy_setopt(handle, CURLOPT_CAINFO, call->ca_file);
    if (call->json)
        curl.curl_easy_setopt(handle, CURLOPT_POSTFIELDS, call->json);
}

struct error *client_call(const struct call *call, unsigned *status, GString *body)
{
    TRY(curl_load());
    struct curl_slist *headers =
        call->json ? curl.curl_slist_append(NULL, "Content-Type: application/json") : NULL;
    for (const char *const *header = call->headers; *header; header++)
        headers = curl.curl_slist_append(headers, *header);
    char detail[CURL_ERROR_SIZE] = "";
    struct receiver receiver = {call, curl.curl_easy_init(), body};
    configure(receiver.handle, call);
    curl.curl_easy_setopt(receiver.handle, CURLOPT_HTTPHEADER, headers);
    curl.curl_easy_setopt(receiver.handle, CURLOPT_ERRORBUFFER, detail);
    curl.curl_easy_setopt(receiver.handle, CURLOPT_WRITEFUNCTION, receive);
    curl.curl_easy_setopt(receiver.handle, CURLOPT_WRITEDATA, &receiver);
    CURLcode outcome = curl.curl_easy_perform(receiver.handle);
    *status = status_of(receiver.handle);
    curl.curl_easy_cleanup(receiver.handle);
    curl.curl_slist_free_all(headers);
    if (outcome == CURLE_OK)
        return NULL;
    if (outcome == CURLE_WRITE_ERROR)
        return error_new(CODE_IO, "free some space, or ask for less", "cannot keep the reply of %s",
                         call->url);
    return error_new(CODE_UNREACHABLE,
                     outcome == CURLE_PEER_FAILED_VERIFICATION
                         ? "use the name in the certificate, and name its authority with --ca-file"
                         : "check the address, and that the server is running",
                     "cannot reach %s: %s", call->url,
                     *detail ? detail : curl.curl_easy_strerror(outcome));
}
