#include "core/checkpoints/hub.h"

#include <fcntl.h>
#include <httplib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <thread>

#include "core/base/status.h"
#include "core/base/still_waiting.h"
#include "core/model/load_transformer.h"
#include "tests/support/support.h"

namespace {

bool on_a_cluster = false;

int Unsupported() {
  errno = ENOSYS;
  return -1;
}

}  // namespace

// These two replace the C library's, to play a file system that has neither.
// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int flock(int file, int operation) noexcept {
  return on_a_cluster ? Unsupported() : static_cast<int>(syscall(SYS_flock, file, operation));
}

extern "C" int symlink(const char* target, const char* link) noexcept {
  return on_a_cluster ? Unsupported() : symlinkat(target, AT_FDCWD, link);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace plume {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kCommit = "0123456789abcdef0123456789abcdef01234567";
// From `git hash-object` and `sha256sum`.
constexpr const char* kSmall = "{}\n";
constexpr const char* kSmallHash = "0967ef424bce6791893e9a57bb952f80fd536e93";
constexpr const char* kLarge = "0123456789";
constexpr const char* kLargeHash =
    "84d89877f0d4041efb6bf91a16f0248f2fd573e6af05c19f96bedb9f882f7882";

class LoopbackServer : public httplib::Server {
 public:
  LoopbackServer() : url_("http://127.0.0.1:" + std::to_string(bind_to_any_port("127.0.0.1"))) {}
  ~LoopbackServer() override { stop(); }

  void Start() {
    thread_ = std::jthread([this] { listen_after_bind(); });
    wait_until_ready();
  }

  const std::string& url() const { return url_; }

 private:
  std::string url_;
  std::jthread thread_;
};

// Answers as the hub does: a small file directly, a large one by a redirect to other storage.
class Hub : public testing::Test {
 protected:
  Hub() {
    hub_.Get("/old/name/(.*)", [](const httplib::Request& request, httplib::Response& reply) {
      reply.set_redirect("/owner/name/" + request.matches[1].str(), 307);
    });
    hub_.Get(absl::StrCat("/owner/name/resolve/(main|refs/pr/1|", kCommit, ")/(small|large)"),
             [this](const auto& request, auto& reply) { AnswerAsHub(request, reply); });
    hub_.Get("/mirrored/model/resolve/[^/]*/(.*)",
             [this](const auto& request, auto& reply) { AnswerAsMirror(request, reply); });
    storage_.Get("/blob",
                 [this](const auto& request, auto& reply) { AnswerAsStorage(request, reply); });
    hub_.Start();
    storage_.Start();
    options_ = {.cache = NewFolder(), .endpoint = hub_.url()};
    repository_ = options_.cache / "models--owner--name";
  }

  bool Throttle(std::atomic<int>& refusals, httplib::Response& reply) const {
    if (refusals-- <= 0) return false;
    reply.status = 429;
    reply.headers.insert(limit_headers_.begin(), limit_headers_.end());
    reply.set_content("slow down", "text/plain");
    return true;
  }

  // Every file has the same ETag, as when a web server makes it of a time.
  void AnswerAsMirror(const httplib::Request& request, httplib::Response& reply) {
    const std::scoped_lock lock(mutex_);
    if (!mirrored_.contains(request.matches[1])) {
      reply.status = 404;
      return;
    }
    if (request.method == "GET") fetched_.push_back(request.matches[1]);
    reply.set_header("X-Repo-Commit", commit_);
    reply.set_header("ETag", "\"../65f1-a\"");
    reply.set_content(mirrored_[request.matches[1]], "text/plain");
  }

  absl::StatusOr<ModelFiles> FindMirrored() {
    return FindModelFiles("mirrored/model", options_, CheckDownload);
  }

  void AnswerAsHub(const httplib::Request& request, httplib::Response& reply) {
    ++hub_requests_;
    if (Throttle(hub_refusals_, reply)) return;
    if (gated_ && request.get_header_value("Authorization") != "Bearer secret") {
      reply.status = 401;
      return;
    }
    reply.set_header("X-Repo-Commit", commit_);
    if (request.matches[2] == "small") {
      reply.set_header("ETag", absl::StrCat("W/\"", kSmallHash, "\""));
      reply.set_content(kSmall, "text/plain");
    } else {
      reply.set_header("X-Linked-Etag", absl::StrCat("\"", kLargeHash, "\""));
      reply.set_redirect(storage_.url() + "/blob");
    }
  }

  void AnswerAsStorage(const httplib::Request& request, httplib::Response& reply) {
    EXPECT_FALSE(request.has_header("Authorization"));
    if (Throttle(storage_refusals_, reply)) return;
    const std::scoped_lock lock(mutex_);
    ranges_.push_back(request.get_header_value("Range"));
    if (!breaks_off_) return reply.set_content(large_, "text/plain");
    reply.set_content_provider(10, "text/plain",
                               [](size_t offset, size_t, httplib::DataSink& sink) {
                                 sink.write(kLarge + offset, 2);
                                 return false;
                               });
  }

  absl::StatusOr<ModelFolder> Find(const std::string& model = "owner/name") {
    PLUME_ASSIGN_OR_RETURN(ModelSource source, ModelSource::Open(model, options_));
    for (const char* file : {"small", "large"}) PLUME_RETURN_IF_ERROR(source.Fetch(file));
    if (source.downloads()) PLUME_RETURN_IF_ERROR(source.Keep());
    return source.folder();
  }

  std::vector<std::string> Ranges() {
    const std::scoped_lock lock(mutex_);
    return ranges_;
  }

  std::string commit_ = kCommit;
  std::string large_ = kLarge;
  std::atomic<bool> gated_ = false;
  std::atomic<bool> breaks_off_ = false;
  std::atomic<int> hub_requests_ = 0;
  std::atomic<int> hub_refusals_ = 0;
  std::atomic<int> storage_refusals_ = 0;
  std::map<std::string, std::string> limit_headers_;
  std::map<std::string, std::string> mirrored_ = {
      {"config.json", ReadFile("tests/data/tiny/config.json")},
      {"model.safetensors", ReadFile("tests/data/tiny/model.safetensors")}};
  std::vector<std::string> fetched_;
  std::mutex mutex_;
  std::vector<std::string> ranges_;
  HubOptions options_;
  std::filesystem::path repository_;
  LoopbackServer hub_;
  LoopbackServer storage_;
};

TEST_F(Hub, DownloadsIntoTheLayoutThatPythonUses) {
  const ModelFolder folder = Must(Find());
  EXPECT_EQ(folder.revision, kCommit);
  EXPECT_EQ(folder.path, repository_ / "snapshots" / kCommit);
  EXPECT_EQ(ReadFile(folder.path / "small"), kSmall);
  EXPECT_EQ(ReadFile(folder.path / "large"), kLarge);
  EXPECT_EQ(read_symlink(folder.path / "large"), absl::StrCat("../../blobs/", kLargeHash));
  EXPECT_EQ(ReadFile(repository_ / "refs/main"), kCommit);
  EXPECT_THAT(FilesIn(repository_ / "blobs"), ElementsAre(kSmallHash, kLargeHash));
}

TEST_F(Hub, WhatIsCachedIsNotFetchedAgain) {
  ASSERT_THAT(Find("owner/name@refs/pr/1"), IsOk());
  hub_requests_ = 0;
  EXPECT_THAT(Find(absl::StrCat("owner/name@", kCommit)), IsOk());
  EXPECT_EQ(hub_requests_, 0);
  EXPECT_THAT(Find("owner/name@refs/pr/1"), IsOk());
  EXPECT_EQ(Ranges().size(), 1);
  options_.offline = true;
  EXPECT_THAT(Find("owner/name@refs/pr/1"), IsOk());
}

TEST_F(Hub, ACachedModelNeedsNoNetworkUnlessRefreshed) {
  EXPECT_EQ(Must(FindMirrored()).Checksum(), Must(FindModelFiles(kTinyModel, {})).Checksum());
  mirrored_.clear();
  EXPECT_THAT(FindMirrored(), IsOk());
  options_.refresh = true;
  EXPECT_THAT(FindMirrored(), FailsWith("404"));
}

TEST_F(Hub, FetchesNoWeightsForAModelThatItWouldRefuse) {
  for (const auto& [file, text, cause] :
       {std::tuple("config.json", R"({"model_type": "llama"})", "llama"),
        {"vocab.txt", "<pad>\n<cls>", "vocabulary"},
        {"adapter_config.json", "{}", "adapter"}}) {
    options_.cache = NewFolder();
    const auto whole = mirrored_;
    mirrored_[file] = text;
    EXPECT_THAT(FindMirrored(), FailsWith(cause));
    mirrored_ = whole;
  }
  EXPECT_THAT(fetched_, testing::Not(testing::Contains("model.safetensors")));
}

TEST_F(Hub, TheBranchStaysAtTheLastUsableCommit) {
  ASSERT_THAT(FindMirrored(), IsOk());
  options_.refresh = true;
  commit_[0] = 'a';
  mirrored_["model.safetensors"].resize(100'000);
  EXPECT_THAT(FindMirrored(), FailsWith("cut short"));
  commit_[0] = 'b';
  mirrored_.erase("model.safetensors");
  mirrored_["model.safetensors.index.json"] = R"({"weight_map": {"a": "one.safetensors"}})";
  EXPECT_THAT(FindMirrored(), FailsWith("one.safetensors"));
  options_.refresh = false;
  EXPECT_EQ(Must(FindMirrored()).folder.revision, kCommit);
}

TEST_F(Hub, WaitsAsLongAsItIsTold) {
  std::vector<std::string> said;
  options_.reporter.say = [&](std::string_view line) { said.emplace_back(line); };
  limit_headers_ = {{"Retry-After", "0"}};
  hub_refusals_ = storage_refusals_ = 2;
  EXPECT_EQ(ReadFile(Must(Find()).path / "large"), kLarge);
  EXPECT_THAT(said,
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::EndsWith("waiting 0 s"))));
  hub_refusals_ = 100;
  EXPECT_THAT(Find(), FailsWith("429"));
  limit_headers_ = {{"RateLimit", R"("resolvers";r=0;t=7000)"}, {"Retry-After", "0"}};
  EXPECT_THAT(Find(), FailsWith("try again in 7000 s"));
  limit_headers_ = {{"RateLimit", R"("resolvers";r=5;t=7000)"}, {"Retry-After", "9000"}};
  EXPECT_THAT(Find(), FailsWith("try again in 9000 s"));
}

TEST_F(Hub, StopsWaitingAndDownloadingWhenItIsToldTo) {
  bool stop = true;
  options_.reporter.still_waiting = [&] { return UnlessCancelled(stop); };
  EXPECT_TRUE(absl::IsCancelled(Find().status()));

  stop = false;
  options_.reporter.say = [&](std::string_view /*waiting*/) { stop = true; };
  limit_headers_ = {{"Retry-After", "500"}};
  hub_refusals_ = 1;
  EXPECT_TRUE(absl::IsCancelled(Find().status()));
}

TEST_F(Hub, NeedsNeitherLinksNorLocks) {
  on_a_cluster = true;
  std::vector<std::jthread> nodes;
  nodes.reserve(4);
  for (int node = 0; node < 4; ++node) {
    nodes.emplace_back([&] { EXPECT_EQ(ReadFile(Must(Find()).path / "large"), kLarge); });
  }
  nodes.clear();
  on_a_cluster = false;
  EXPECT_FALSE(is_symlink(repository_ / "snapshots" / kCommit / "large"));
  EXPECT_THAT(FilesIn(repository_ / "blobs"), IsEmpty());
}

TEST_F(Hub, OfflineItSaysHowToFillTheCache) {
  options_.offline = true;
  EXPECT_THAT(Find(), FailsWith("plume download owner/name"));
  EXPECT_EQ(hub_requests_, 0);
}

TEST_F(Hub, ResumesWhereItBrokeOff) {
  breaks_off_ = true;
  EXPECT_TRUE(absl::IsUnavailable(Find().status()));
  EXPECT_FALSE(exists(repository_ / "blobs" / kLargeHash));
  breaks_off_ = false;
  EXPECT_EQ(ReadFile(Must(Find()).path / "large"), kLarge);
  EXPECT_THAT(Ranges(), ElementsAre("", "bytes=2-", "bytes=4-", "bytes=6-"));
}

TEST_F(Hub, StartsAgainFromABadPartialFile) {
  for (const char* partial : {"xxx", "xxxxxxxxxx", "xxxxxxxxxxxxxxx", kLarge}) {
    remove_all(repository_);
    WriteFile(repository_ / "blobs" / absl::StrCat(kLargeHash, ".incomplete"), partial);
    EXPECT_EQ(ReadFile(Must(Find()).path / "large"), kLarge) << partial;
  }
}

TEST_F(Hub, KeepsNothingWithAWrongChecksum) {
  large_ = "9876543210";
  EXPECT_THAT(Find(), FailsWith("checksum"));
  EXPECT_THAT(FilesIn(repository_ / "blobs"), ElementsAre(kSmallHash));
  EXPECT_FALSE(exists(repository_ / "refs/main"));
}

TEST_F(Hub, SendsTheTokenToTheHubAloneAndFollowsARenaming) {
  gated_ = true;
  EXPECT_THAT(Find("old/name"), FailsWith("HF_TOKEN"));
  options_.token = "secret";
  EXPECT_EQ(ReadFile(Must(Find("old/name")).path / "large"), kLarge);
}

TEST_F(Hub, NamesNeverLeaveTheCache) {
  for (const char* model :
       {"../name", "owner/name@../../x", "owner/na me", "name", "/a/b", "a/b@"}) {
    EXPECT_THAT(Find(model), FailsWith("neither a folder nor a hub id")) << model;
  }
  commit_ = "../../elsewhere";
  EXPECT_THAT(Find(), FailsWith("without a commit"));
  EXPECT_THAT(FilesIn(options_.cache), IsEmpty());
}

TEST_F(Hub, SaysWhatIsMissing) {
  EXPECT_TRUE(absl::IsNotFound(Find("owner/other").status()));
  EXPECT_THAT(Find(NewFolder()), FailsWith("has no small"));
}

TEST(HubOptions, FollowTheEnvironment) {
  for (const char* name :
       {"HF_HOME", "HF_HUB_CACHE", "HF_TOKEN", "XDG_CACHE_HOME", "HF_HUB_OFFLINE"})
    unsetenv(name);
  const std::filesystem::path home = NewFolder();
  setenv("HOME", home.c_str(), 1);
  EXPECT_EQ(HubOptions::FromEnvironment().cache, home / ".cache/huggingface/hub");
  setenv("HF_HOME", "~/hf", 1);
  WriteFile(home / "hf/token", "saved\n");
  EXPECT_EQ(HubOptions::FromEnvironment().cache, home / "hf/hub");
  EXPECT_EQ(HubOptions::FromEnvironment().token, "saved");
  setenv("HF_TOKEN_PATH", "${HOME}/other", 1);
  WriteFile(home / "other", "elsewhere");
  EXPECT_EQ(HubOptions::FromEnvironment().token, "elsewhere");
  setenv("HUGGING_FACE_HUB_TOKEN", " older\n", 1);
  setenv("HUGGINGFACE_HUB_CACHE", "/older", 1);
  setenv("TRANSFORMERS_OFFLINE", "1", 1);
  EXPECT_THAT(HubOptions::FromEnvironment(),
              testing::FieldsAre("/older", testing::_, "older", true, false, testing::_));
  setenv("HF_HUB_CACHE", "/models", 1);
  setenv("HF_TOKEN", "given", 1);
  setenv("HF_ENDPOINT", "https://mirror.example", 1);
  setenv("HF_HUB_OFFLINE", "true", 1);
  EXPECT_THAT(HubOptions::FromEnvironment(), testing::FieldsAre("/models", "https://mirror.example",
                                                                "given", true, false, testing::_));
  setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes", 1);
  EXPECT_EQ(HubOptions::FromEnvironment().token, "");
}

}  // namespace
}  // namespace plume
