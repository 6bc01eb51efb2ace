#include "client/native/objects.h"

#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "server/flag_names.h"

namespace plume::native {
namespace {

namespace nb = nanobind;
using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

nb::object ToNamespace(const Message& message, const nb::object& type);

// `i` is the index in a repeated field.
nb::object ValueOf(const Message& message, const Field* field, int i, const nb::object& type) {
  using Fields = google::protobuf::Reflection;
  const Fields& fields = *message.GetReflection();
  const auto get = [&](auto one, auto of_many) {
    return field->is_repeated() ? (fields.*of_many)(message, field, i)
                                : (fields.*one)(message, field);
  };
  switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return nb::cast(get(&Fields::GetInt32, &Fields::GetRepeatedInt32));
    case Field::CPPTYPE_INT64:
      return nb::cast(get(&Fields::GetInt64, &Fields::GetRepeatedInt64));
    case Field::CPPTYPE_UINT32:
      return nb::cast(get(&Fields::GetUInt32, &Fields::GetRepeatedUInt32));
    case Field::CPPTYPE_UINT64:
      return nb::cast(get(&Fields::GetUInt64, &Fields::GetRepeatedUInt64));
    case Field::CPPTYPE_FLOAT:
      return nb::cast(get(&Fields::GetFloat, &Fields::GetRepeatedFloat));
    case Field::CPPTYPE_DOUBLE:
      return nb::cast(get(&Fields::GetDouble, &Fields::GetRepeatedDouble));
    case Field::CPPTYPE_BOOL:
      return nb::cast(get(&Fields::GetBool, &Fields::GetRepeatedBool));
    case Field::CPPTYPE_ENUM:
      return nb::cast(get(&Fields::GetEnumValue, &Fields::GetRepeatedEnumValue));
    case Field::CPPTYPE_STRING:
      return ToText(get(&Fields::GetString, &Fields::GetRepeatedString));
    case Field::CPPTYPE_MESSAGE:
      break;
  }
  if (field->is_repeated()) return ToNamespace(fields.GetRepeatedMessage(message, field, i), type);
  return fields.HasField(message, field) ? ToNamespace(fields.GetMessage(message, field), type)
                                         : nb::none();
}

nb::object ToNamespace(const Message& message, const nb::object& type) {
  nb::object object = type();
  for (int f = 0; f < message.GetDescriptor()->field_count(); ++f) {
    const Field* field = message.GetDescriptor()->field(f);
    if (!field->is_repeated()) {
      nb::setattr(object, ToText(field->name()), ValueOf(message, field, 0, type));
      continue;
    }
    nb::list values;
    for (int i = 0; i < message.GetReflection()->FieldSize(message, field); ++i)
      values.append(ValueOf(message, field, i, type));
    nb::setattr(object, ToText(field->name()), values);
  }
  return object;
}

nb::object TakeArray(v1::Tensor& tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  nb::dlpack::dtype type =
      tensor.data_type() == v1::DATA_TYPE_INT32 ? nb::dtype<int32_t>() : nb::dtype<float>();
  if (tensor.data_type() == v1::DATA_TYPE_FLOAT16) type.bits = 16;
  auto* bytes = new std::string(std::exchange(*tensor.mutable_data(), {}));
  const nb::capsule owner(bytes,
                          [](void* owned) noexcept { delete static_cast<std::string*>(owned); });
  return nb::ndarray<nb::numpy>(bytes->data(), shape.size(), shape.data(), owner, nullptr, type)
      .cast();
}

}  // namespace

nb::object ToObject(const Message& message) {
  return ToNamespace(message, nb::module_::import_("types").attr("SimpleNamespace"));
}

nb::tuple ToObjectAndArrays(v1::Result result) {
  const nb::dict arrays;
  for (v1::Tensor& tensor : *result.mutable_tensors())
    arrays[ToText(tensor.name())] = TakeArray(tensor);
  return nb::make_tuple(ToObject(result), arrays);
}

nb::str ToText(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void RaiseUnlessOk(const absl::Status& status) {
  if (status.ok()) return;
  nb::module_::import_("plume.errors")
      .attr("raise_for")(ToText(absl::StatusCodeToString(status.code())),
                         ToText(WithFlagNames(status).message()));
}

}  // namespace plume::native
