#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <exception>

#include "absl/strings/str_cat.h"

namespace plume {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;

Buckets Seconds() { return {0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300}; }

}  // namespace

struct Metrics::Instruments {
  template <typename Kind>
  prometheus::Family<Kind>& Family(const char* name, const char* help) {
    return prometheus::detail::Builder<Kind>().Name(name).Help(help).Register(*registry);
  }

  prometheus::Gauge& Gauge(const char* name, const char* help) {
    return Family<prometheus::Gauge>(name, help).Add({});
  }

  prometheus::Histogram& Histogram(const char* name, const char* help, const Buckets& buckets) {
    return Family<prometheus::Histogram>(name, help).Add({}, buckets);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  prometheus::Family<prometheus::Counter>& calls =
      Family<prometheus::Counter>("plume_calls_total", "Calls that ended, by method and code");
  prometheus::Family<prometheus::Histogram>& call_seconds =
      Family<prometheus::Histogram>("plume_call_seconds", "Time to answer a call that succeeded");
  prometheus::Gauge& in_progress = Gauge("plume_calls_in_progress", "Calls being answered");
  prometheus::Gauge& queue = Gauge("plume_queue_tokens", "Tokens waiting for a batch");
  prometheus::Histogram& wait =
      Histogram("plume_queue_wait_seconds", "Time that a sequence waited for a batch", Seconds());
  prometheus::Histogram& batch_sequences =
      Histogram("plume_batch_sequences", "Sequences in a batch", {1, 2, 4, 8, 16, 32, 64, 128});
  prometheus::Histogram& batch_residues = Histogram("plume_batch_residues", "Residues in a batch",
                                                    {64, 128, 256, 512, 768, 1024, 2048, 8192});
  prometheus::Histogram& compute =
      Histogram("plume_compute_seconds", "Time to compute a batch", Seconds());
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics() : instruments_(std::make_unique<Instruments>()) {}
Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Expose(const std::string& address) try {
  instruments_->exposer = std::make_unique<prometheus::Exposer>(address);
  instruments_->exposer->RegisterCollectable(instruments_->registry);
  return instruments_->exposer->GetListeningPorts().front();
} catch (const std::exception& error) {
  return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ", error.what()));
}

void Metrics::CallStarted() { instruments_->in_progress.Increment(); }

void Metrics::CallEnded(const std::string& method, absl::StatusCode code, absl::Duration took) {
  instruments_->in_progress.Decrement();
  instruments_->calls.Add({{"method", method}, {"code", absl::StatusCodeToString(code)}})
      .Increment();
  if (code != absl::StatusCode::kOk) return;
  instruments_->call_seconds.Add({{"method", method}}, Seconds())
      .Observe(absl::ToDoubleSeconds(took));
}

void Metrics::QueueChanged(size_t tokens) { instruments_->queue.Set(tokens); }

void Metrics::Dequeued(absl::Duration waited) {
  instruments_->wait.Observe(absl::ToDoubleSeconds(waited));
}

void Metrics::Computed(size_t sequences, size_t residues, absl::Duration took) {
  instruments_->batch_sequences.Observe(sequences);
  instruments_->batch_residues.Observe(residues);
  instruments_->compute.Observe(absl::ToDoubleSeconds(took));
}

}  // namespace plume
