// plume._native. client/python/src/plume/_native.pyi lists what it offers.

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "client/formats/contact_picture.h"
#include "client/formats/fasta_reader.h"
#include "client/formats/record_keys.h"
#include "client/formats/variant_picture.h"
#include "client/jobs/progress_bar.h"
#include "client/native/local_model.h"
#include "client/native/objects.h"

namespace plume::native {
namespace {

namespace nb = nanobind;

auto WithoutGil(const auto& work) {
  const nb::gil_scoped_release release;
  return work();
}

nb::list ToTexts(const std::vector<std::string>& lines) {
  nb::list texts;
  for (const std::string& line : lines) texts.append(ToText(line));
  return texts;
}

void BindTask(nb::module_& module) {
  nb::class_<Task>(module, "Task")
      .def("fileno", &Task::ended)
      .def("cancel", &Task::Cancel)
      .def("check", [](Task& task) { RaiseUnlessOk(task.Outcome()); })
      .def("take_news", [](Task& task) {
        Task::News news = task.TakeNews();
        nb::list answers;
        for (Reply& reply : news.replies)
          answers.append(ToObjectAndArrays(std::move(reply.result)));
        return nb::make_tuple(ToTexts(news.lines), ToTexts(news.failures), answers, news.progress);
      });
}

// Python's share of a model. A task has its own, which it can drop without the GIL.
struct ModelShare {
  std::shared_ptr<LocalModel> model = std::make_shared<LocalModel>();
};

template <typename... Arguments>
auto AsTask(auto method) {
  return [method](const ModelShare& share, const Arguments&... arguments) {
    return ValueOrRaise(Task::Start(std::bind_front(method, share.model, arguments...)));
  };
}

void BindModel(nb::module_& module) {
  using Strings = LocalModel::Strings;
  nb::class_<ModelShare>(module, "LocalModel")
      .def(nb::init())
      .def("load", AsTask<Strings, Strings, Strings>(&LocalModel::Load))
      .def("call", AsTask<std::string, std::string>(&LocalModel::Call))
      .def("fit_labels", AsTask<std::string, std::string, Strings>(&LocalModel::FitLabels))
      .def("fit_contacts", AsTask<Strings, std::string, Strings>(&LocalModel::FitContacts))
      .def("list_models", [](const ModelShare& share) {
        return ToObject(ValueOrRaise(share.model->service().ListModels()));
      });
}

struct Fasta {
  FastaReader reader;
  RecordKeys keys;
};

void BindFasta(nb::module_& module) {
  nb::class_<Fasta>(module, "Fasta")
      .def("__init__",
           [](Fasta* fasta, const std::string& path) {
             new (fasta) Fasta{ValueOrRaise(WithoutGil([&] { return FastaReader::Open(path); }))};
           })
      .def("take_notes", [](Fasta& fasta) { return ToText(fasta.reader.TakeNotes()); })
      .def("next", [](Fasta& fasta) -> nb::object {
        const auto record = ValueOrRaise(WithoutGil([&] { return fasta.reader.Next(); }));
        if (!record) return nb::none();
        const RecordKeys::Key key = fasta.keys.Assign(record->header, record->line);
        return nb::make_tuple(key.key, key.clashing_line, ToText(record->sequence),
                              ToText(record->status.message()), record->expected_work);
      });
}

struct Bar {
  explicit Bar(const std::string& unit) : bar(unit, screen) {}

  std::ostringstream screen;
  ProgressBar bar;
};

void BindBar(nb::module_& module) {
  nb::class_<Bar>(module, "Bar")
      .def(nb::init<std::string>())
      .def("restart", [](Bar& self, double done) { self.bar.Restart(done); })
      .def("draw", [](Bar& self, double done, double total) {
        self.screen.str("");
        self.bar.set_total(total);
        self.bar.Update(done);
        return self.screen.str();
      });
}

void BindPictures(nb::module_& module) {
  using Map = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
  module.def(
      "draw_contacts", [](const std::string& path, const std::string& title, const Map& map) {
        if (map.shape(0) != map.shape(1)) throw nb::value_error("a contact map is square");
        RaiseUnlessOk(WithoutGil([&] {
          return WriteContactPicture(path, title, {map.data(), map.size()}, map.shape(0), nullptr);
        }));
      });
  module.def("draw_scores", [](const std::string& path, const std::string& title,
                               const std::string& wild_type, int64_t offset,
                               const std::map<std::string, float>& by_variant) {
    std::vector<NamedScore> scores;
    scores.reserve(by_variant.size());
    for (const auto& [variant, score] : by_variant) scores.push_back({variant, score});
    RaiseUnlessOk(
        WithoutGil([&] { return WriteVariantPicture(path, title, wild_type, offset, scores); }));
  });
}

}  // namespace
}  // namespace plume::native

NB_MODULE(_native, module) {
  // A daemon thread may still hold a model when Python exits.
  nanobind::set_leak_warnings(false);
  plume::native::BindTask(module);
  plume::native::BindModel(module);
  plume::native::BindFasta(module);
  plume::native::BindBar(module);
  plume::native::BindPictures(module);
}
