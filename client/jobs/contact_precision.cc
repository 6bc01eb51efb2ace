#include "client/jobs/contact_precision.h"

#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "client/formats/chain_alignment.h"
#include "core/base/status.h"

namespace plume {
namespace {

class PrecisionReport final : public Output {
 public:
  PrecisionReport(ProteinChain chain, std::ostream& out) : chain_(std::move(chain)), out_(out) {}

  absl::Status Add(const RecordInfo& record, const Reply& reply) override {
    constexpr std::tuple<const char*, size_t, size_t> kRanges[] = {
        {"short (6-11)", kLeastContactSeparation, 11},
        {"medium (12-23)", 12, 23},
        {"long (24+)", 24, SIZE_MAX}};
    PLUME_ASSIGN_OR_RETURN(const TrueContacts truth, TruthFor(record, reply, chain_));
    PLUME_ASSIGN_OR_RETURN(const v1::Tensor* map, reply.Find("contacts"));
    const std::vector<float> probabilities = ValuesOf<float>(*map);
    const size_t observed = truth.observed_count();
    out_ << absl::StreamFormat(
        "%s: chain '%s' covers L = %d of %d residues (%.0f%%)\n  %-16s%8s%8s%8s\n", record.key,
        chain_.name, observed, truth.residues(), 100.0 * observed / truth.residues(), "precision",
        "L", "L/2", "L/5");
    for (const auto& [name, least, most] : kRanges) {
      out_ << absl::StreamFormat("  %-16s", name);
      for (const size_t divisor : {1, 2, 5}) {
        const std::optional<double> precision =
            truth.Precision(probabilities, least, most, observed / divisor);
        out_ << absl::StreamFormat("%8s", precision ? absl::StrFormat("%.4f", *precision) : "-");
      }
      out_ << '\n';
    }
    return absl::OkStatus();
  }

 private:
  ProteinChain chain_;
  std::ostream& out_;
};

}  // namespace

absl::StatusOr<TrueContacts> TruthFor(const RecordInfo& record, const Reply& reply,
                                      const ProteinChain& chain) {
  const absl::StatusOr<std::vector<float>> backbone = BackboneAlong(reply.result.residues(), chain);
  if (!backbone.ok()) return At(record.key, backbone.status());
  return TrueContacts(*backbone);
}

std::unique_ptr<Output> CreatePrecisionReport(ProteinChain chain, std::ostream& out) {
  return std::make_unique<PrecisionReport>(std::move(chain), out);
}

}  // namespace plume
