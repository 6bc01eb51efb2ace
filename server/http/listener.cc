#include "server/http/listener.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// Paths are matched by std::regex, whose stack grows with their length.
#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 2048
#include <httplib.h>
#include <poll.h>

#include <array>
#include <atomic>

#include "absl/strings/str_replace.h"
#include "core/base/status.h"
#include "server/http/connection_threads.h"
#include "server/http/failures.h"

namespace plume::http {
namespace {

using Handled = httplib::Server::HandlerResponse;

class Connections final : public httplib::TaskQueue {
 public:
  explicit Connections(size_t most) : threads_(most) {}
  bool enqueue(std::function<void()> serve) override { return threads_.Start(std::move(serve)); }
  void shutdown() override { threads_.AwaitAll(); }

 private:
  ConnectionThreads threads_;
};

// Under TLS a client says goodbye before it closes, which the library would take for more data.
bool ClientGone(const httplib::Request& in) {
  if (in.ssl == nullptr) return in.is_connection_closed();
  pollfd socket = {.fd = SSL_get_fd(static_cast<const SSL*>(in.ssl)), .events = POLLRDHUP};
  return poll(&socket, 1, 0) > 0;
}

void Send(Response response, int code, httplib::Response& out) {
  out.status = code;
  out.set_content(std::move(response.body), response.type);
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
}

void Fail(const absl::Status& failure, const httplib::Request& in, httplib::Response& out) {
  Send(Explain(failure, in.path), HttpCodeOf(failure), out);
}

absl::Status ReadBody(const httplib::Request& in, const httplib::ContentReader& reader,
                      Stalls& stalls, Request& request) {
  if (in.is_multipart_form_data() ||
      in.get_header_value("Content-Encoding", "identity") != "identity") {
    return InvalidArgument("send the JSON itself as the body, uncompressed and not in a form");
  }
  const size_t most = request.max_mib << 20U;
  size_t size = in.get_header_value_u64("Content-Length");
  std::atomic<bool> cancelled = false;
  const auto take = [&](const char* bytes, size_t count) {
    size = request.body.size() + count;
    if (size <= most) request.body.append(bytes, count);
    return size <= most && !cancelled;
  };
  if (size <= most && stalls.During([&] { return reader(take); }, [&] { cancelled = true; }))
    return absl::OkStatus();
  if (size <= most) return absl::CancelledError("the request did not arrive whole, or not in time");
  return Concerning({"max_message_mib"},
                    absl::OutOfRangeError(absl::StrCat("the request is over the limit of ",
                                                       request.max_mib, " MiB")));
}

absl::Status CheckQuery(const Route& route, const Request& request) {
  for (const auto& [name, value] : request.query) {
    if (route.switches.contains(name) && (value.empty() || value == "true")) continue;
    return InvalidArgument("this path does not take ?", name, "=", value,
                           "; options go in the JSON");
  }
  return absl::OkStatus();
}

// `reader` is null for a GET.
void Answer(const Route& route, Gate& gate, size_t max_mib, const httplib::Request& in,
            httplib::Response& out, const httplib::ContentReader* reader) {
  const auto answer = [&]() -> absl::Status {
    Request request = {.places = {in.matches.begin() + 1, in.matches.end()},
                       .query = {in.params.begin(), in.params.end()},
                       .header = [&](const char* name) { return in.get_header_value(name); },
                       .client_gone = [&] { return ClientGone(in); },
                       .max_mib = max_mib};
    if (reader != nullptr) {
      PLUME_RETURN_IF_ERROR(CheckQuery(route, request));
      PLUME_RETURN_IF_ERROR(ReadBody(in, *reader, gate.stalls(), request));
    }
    PLUME_ASSIGN_OR_RETURN(Response response, route.answer(request));
    Send(std::move(response), httplib::OK_200, out);
    return absl::OkStatus();
  };
  const absl::Status status =
      route.call.empty() ? answer()
                         : gate.Pass(route.call, in.get_header_value("Authorization"), answer);
  if (!status.ok()) Fail(status, in, out);
}

// Lets through only what a route will answer, since the library would hold any other body whole.
Handled Screen(const std::vector<std::regex>& posts, const httplib::Request& in,
               httplib::Response& out) {
  const bool takes_post = std::ranges::any_of(
      posts, [&](const std::regex& path) { return std::regex_match(in.path, path); });
  const bool has_body =
      in.get_header_value_u64("Content-Length") > 0 || in.has_header("Transfer-Encoding");
  if (takes_post ? in.method == "POST" : (in.method == "GET" || in.method == "HEAD") && !has_body) {
    return Handled::Unhandled;
  }
  if (takes_post) out.set_header("Allow", "POST");
  Fail(takes_post ? absl::UnimplementedError("this path takes a POST")
                  : CauseOf(httplib::NotFound_404),
       in, out);
  return Handled::Handled;
}

void AddRoutes(const Routes& routes, Gate& gate, size_t max_mib, httplib::Server& server) {
  std::vector<std::regex> posts;
  for (const Route& route : routes) {
    const std::string pattern = absl::StrReplaceAll(
        route.path, {{"{model}", "(.+)"}, {"{version}", "([^/]+)"}, {".", "[.]"}});
    const auto answer = std::bind_front(Answer, std::cref(route), std::ref(gate), max_mib);
    if (route.takes.empty()) {
      server.Get(pattern, [answer](const auto& in, auto& out) { answer(in, out, nullptr); });
    } else {
      server.Post(pattern, [answer](const auto& in, auto& out, const auto& reader) {
        answer(in, out, &reader);
      });
      posts.emplace_back(pattern);
    }
  }
  server.set_pre_routing_handler(std::bind_front(Screen, std::move(posts)));
  server.set_error_handler([](const httplib::Request& in, httplib::Response& out) {
    if (out.body.empty()) Send(Explain(CauseOf(out.status), in.path), out.status, out);
  });
}

std::unique_ptr<httplib::Server> NewServer(const SecurityOptions& options) {
  if (options.tls_cert.empty()) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>([&](httplib::tls::ctx_t context) {
    auto* tls = static_cast<SSL_CTX*>(context);
    // Without a name for its sessions, OpenSSL drops a client with a certificate that resumes one.
    constexpr std::array<unsigned char, 5> kName = {'p', 'l', 'u', 'm', 'e'};
    SSL_CTX_set_session_id_context(tls, kName.data(), kName.size());
    if (!options.tls_client_ca.empty()) {
      httplib::tls::set_verify_client(context, true);
      if (!httplib::tls::set_client_ca_file(context, options.tls_client_ca.c_str(), nullptr))
        return false;
    }
    return SSL_CTX_use_certificate_chain_file(tls, options.tls_cert.c_str()) == 1 &&
           SSL_CTX_use_PrivateKey_file(tls, options.tls_key.c_str(), SSL_FILETYPE_PEM) == 1;
  });
}

void Configure(httplib::Server& server, size_t stall_seconds, size_t most_threads) {
  server.new_task_queue = [most_threads] { return new Connections(most_threads); };
  server.set_default_headers({{"X-Content-Type-Options", "nosniff"}});
  server.set_read_timeout(stall_seconds).set_write_timeout(stall_seconds);
  server.set_tcp_nodelay(true);
  // ReadBody has the limit, and says which it is.
  server.set_payload_max_length(SIZE_MAX);
  // By default a second server on the same port would quietly take half of the calls.
  server.set_socket_options(
      [](int socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
}

// The port, or -1.
int Bind(httplib::Server& server, const std::string& address) {
  const size_t colon = address.rfind(':');
  const std::string host = absl::StrReplaceAll(address.substr(0, colon), {{"[", ""}, {"]", ""}});
  const int port = std::stoi(address.substr(colon + 1));
  if (port == 0) return server.bind_to_any_port(host);
  return server.bind_to_port(host, port) ? port : -1;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const ServerOptions& options,
                                                          Routes routes, Gate& gate,
                                                          size_t most_threads) {
  std::unique_ptr<Listener> listener(new Listener());
  listener->routes_ = std::move(routes);
  listener->server_ = NewServer(options.security);
  httplib::Server& server = *listener->server_;
  Configure(server, options.stall_seconds, most_threads);
  AddRoutes(listener->routes_, gate, options.engine.call_limits.max_message_mib, server);
  listener->port_ = Bind(server, options.http);
  if (listener->port_ < 0) return CannotListenOn(options.http);
  listener->accepting_ = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  return listener;
}

Listener::~Listener() {
  if (server_ != nullptr) server_->stop();
}

}  // namespace plume::http
