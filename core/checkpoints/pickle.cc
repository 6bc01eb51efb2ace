#include "core/checkpoints/pickle.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/status.h"

namespace plume {
namespace {

// Named as in Python's pickletools.
enum class Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinUnicode = 'X',
  kBuild = 'b',
  kGlobal = 'c',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
  kShortBinUnicode = 0x8C,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
};

constexpr std::pair<std::string_view, std::string_view> kStorageTypes[] = {
    {"FloatStorage", "F32"},  {"HalfStorage", "F16"}, {"BFloat16Storage", "BF16"},
    {"DoubleStorage", "F64"}, {"LongStorage", "I64"}, {"IntStorage", "I32"},
    {"ShortStorage", "I16"},  {"CharStorage", "I8"},  {"ByteStorage", "U8"},
    {"BoolStorage", "BOOL"}};

constexpr size_t kMaxValues = size_t{1} << 20;
constexpr size_t kMaxRank = 8;
constexpr size_t kMaxNameBytes = 1024;

// Values point at each other but are owned by the machine, so cycles and deep nesting cost nothing.
struct Value {
  enum class Kind : uint8_t {
    kIgnored,
    kNumber,
    kText,
    kTuple,
    kDictionary,  // `items` alternate between keys and values.
    kStorageType,
    kStorage,  // `items` are those of its persistent id.
    kTensor,   // `items` are the arguments that rebuild it.
    kMakeDictionary,
    kMakeTensor,
    kMakeParameter,
  };

  Kind kind = Kind::kIgnored;
  uint64_t number = 0;
  std::string_view text;
  std::vector<Value*> items;
};
using Kind = Value::Kind;

std::string Quoted(std::string_view text) {
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, 100)), "'");
}

bool StartsWithKinds(const std::vector<Value*>& items, std::initializer_list<Kind> kinds) {
  return items.size() >= kinds.size() &&
         std::ranges::equal(std::span(items).first(kinds.size()), kinds, {}, &Value::kind);
}

// After the first error, reads and pops give empty values and the run ends.
class Machine {
 public:
  explicit Machine(std::string_view pickle) : unread_(pickle) {}

  absl::StatusOr<const Value*> Run() {
    while (status_.ok()) {
      const auto opcode = static_cast<Opcode>(ReadNumber(1));
      if (opcode == Opcode::kStop) break;
      Step(opcode);
      if (values_.size() + stack_.size() + marks_.size() + memo_.size() > kMaxValues) {
        Fail("it has over ", kMaxValues, " values");
      }
    }
    const Value* result = Pop();
    if (!status_.ok()) return status_;
    return result;
  }

 private:
  void Step(Opcode opcode) {
    switch (opcode) {
      case Opcode::kProto:
        Read(1);
        return;
      case Opcode::kFrame:
        Read(8);
        return;
      case Opcode::kMark:
        return marks_.push_back(stack_.size());
      case Opcode::kNone:
      case Opcode::kNewTrue:
      case Opcode::kNewFalse:
        return Push({});
      case Opcode::kBinInt1:
        return Push({Kind::kNumber, ReadNumber(1)});
      case Opcode::kBinInt2:
        return Push({Kind::kNumber, ReadNumber(2)});
      case Opcode::kBinInt:
        return PushSigned(4);
      case Opcode::kLong1:
        return PushSigned(ReadNumber(1));
      case Opcode::kShortBinUnicode:
        return Push({.kind = Kind::kText, .text = Read(ReadNumber(1))});
      case Opcode::kBinUnicode:
        return Push({.kind = Kind::kText, .text = Read(ReadNumber(4))});
      case Opcode::kEmptyTuple:
        return Push({Kind::kTuple});
      case Opcode::kTuple1:
        return Push({.kind = Kind::kTuple, .items = PopSeveral(1)});
      case Opcode::kTuple2:
        return Push({.kind = Kind::kTuple, .items = PopSeveral(2)});
      case Opcode::kTuple3:
        return Push({.kind = Kind::kTuple, .items = PopSeveral(3)});
      case Opcode::kTuple:
        return Push({.kind = Kind::kTuple, .items = PopToMark()});
      case Opcode::kEmptyDict:
        return Push({Kind::kDictionary});
      case Opcode::kSetItem:
        return SetItems(PopSeveral(2));
      case Opcode::kSetItems:
        return SetItems(PopToMark());
      case Opcode::kBinPut:
        return Remember(ReadNumber(1));
      case Opcode::kLongBinPut:
        return Remember(ReadNumber(4));
      case Opcode::kMemoize:
        return Remember(memo_.size());
      case Opcode::kBinGet:
        return Recall(ReadNumber(1));
      case Opcode::kLongBinGet:
        return Recall(ReadNumber(4));
      case Opcode::kGlobal: {
        const std::string_view module = ReadLine();
        return PushGlobal(module, ReadLine());
      }
      case Opcode::kStackGlobal: {
        const std::string_view name = Pop()->text;
        return PushGlobal(Pop()->text, name);
      }
      case Opcode::kBinPersId:
        return LoadStorage(*Pop());
      case Opcode::kReduce: {
        const Value& arguments = *Pop();
        return Call(*Pop(), arguments);
      }
      case Opcode::kBuild:  // Sets a state dictionary's version notes.
        Pop();
        return;
      default:
        return Fail("it has the pickle opcode ", static_cast<int>(opcode),
                    ", which a dictionary of tensors does not need; save model.state_dict() alone");
    }
  }

  void PushGlobal(std::string_view module, std::string_view name) {
    if (module == "collections" && name == "OrderedDict") return Push({Kind::kMakeDictionary});
    if (module == "torch._utils" && name == "_rebuild_tensor_v2") return Push({Kind::kMakeTensor});
    if (module == "torch._utils" && name == "_rebuild_parameter") {
      return Push({Kind::kMakeParameter});
    }
    for (const auto& [storage, dtype] : kStorageTypes) {
      if (module == "torch" && name == storage) {
        return Push({.kind = Kind::kStorageType, .text = dtype});
      }
    }
    Fail("it refers to ", Quoted(absl::StrCat(module, ".", name)),
         ", but Plume reads only tensors and runs no code; save model.state_dict() alone");
  }

  // ("storage", type, key, device, elements)
  void LoadStorage(const Value& id) {
    if (id.items.size() != 5 ||
        !StartsWithKinds(
            id.items, {Kind::kText, Kind::kStorageType, Kind::kText, Kind::kText, Kind::kNumber})) {
      return Fail("a storage is not described as torch.save does it");
    }
    Push({.kind = Kind::kStorage, .items = id.items});
  }

  void Call(const Value& function, const Value& arguments) {
    const std::vector<Value*>& given = arguments.items;
    if (function.kind == Kind::kMakeDictionary && given.empty()) return Push({Kind::kDictionary});
    if (function.kind == Kind::kMakeParameter && StartsWithKinds(given, {Kind::kTensor})) {
      return stack_.push_back(given[0]);
    }
    // (storage, offset, shape, strides, requires_grad, hooks). A seventh would negate the values.
    if (function.kind == Kind::kMakeTensor && given.size() == 6 &&
        StartsWithKinds(given, {Kind::kStorage, Kind::kNumber, Kind::kTuple, Kind::kTuple})) {
      return Push({.kind = Kind::kTensor, .items = given});
    }
    Fail("a call's arguments are not those of a tensor, or a size is negative");
  }

  void SetItems(const std::vector<Value*>& pairs) {
    Value* dictionary = Pop();
    if (dictionary->kind != Kind::kDictionary || pairs.size() % 2 != 0) {
      return Fail("items are added to something that is not a dictionary");
    }
    dictionary->items.insert(dictionary->items.end(), pairs.begin(), pairs.end());
    stack_.push_back(dictionary);
  }

  void Remember(size_t key) { stack_.push_back(memo_[key] = Pop()); }

  void Recall(size_t key) {
    if (!memo_.contains(key)) return Fail("it recalls a value that it never stored");
    stack_.push_back(memo_[key]);
  }

  // No size is negative or beyond 64 bits, so such a number is kept as a value that fits nowhere.
  void PushSigned(size_t bytes) {
    const bool usable =
        bytes == 0 || (bytes <= 8 && bytes <= unread_.size() && (unread_[bytes - 1] & 0x80) == 0);
    const uint64_t number = ReadNumber(bytes);
    Push({usable ? Kind::kNumber : Kind::kIgnored, number});
  }

  void Push(Value value) { stack_.push_back(&values_.emplace_back(std::move(value))); }

  std::vector<Value*> PopSeveral(size_t count) {
    if (count + (marks_.empty() ? 0 : marks_.back()) > stack_.size()) {
      Fail("it uses a value that it never made");
      return {count, &values_.emplace_back()};
    }
    std::vector<Value*> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Value* Pop() { return PopSeveral(1)[0]; }

  std::vector<Value*> PopToMark() {
    if (marks_.empty()) {
      Fail("it ends a list that it never began");
      return {};
    }
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return PopSeveral(count);
  }

  std::string_view Read(size_t bytes) {
    if (bytes > unread_.size()) Fail("it is cut short");
    const std::string_view taken = unread_.substr(0, bytes);
    unread_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view ReadLine() {
    const std::string_view line = Read(unread_.find('\n'));
    Read(1);
    return line;
  }

  uint64_t ReadNumber(size_t bytes) {
    const std::string_view digits = Read(bytes);
    uint64_t number = 0;
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
      number = number << 8U | static_cast<uint8_t>(*digit);
    }
    return number;
  }

  template <typename... Parts>
  void Fail(const Parts&... parts) {
    status_.Update(InvalidArgument(parts...));
  }

  std::string_view unread_;
  absl::Status status_;
  std::deque<Value> values_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::map<size_t, Value*> memo_;
};

absl::StatusOr<std::vector<size_t>> Sizes(const Value& tuple) {
  std::vector<size_t> sizes;
  for (const Value* item : tuple.items) {
    if (item->kind != Kind::kNumber || sizes.size() == kMaxRank) {
      return InvalidArgument("its shape and strides must be at most ", kMaxRank,
                             " whole numbers, none negative");
    }
    sizes.push_back(item->number);
  }
  return sizes;
}

absl::StatusOr<PickledTensor> Describe(const Value& value) {
  if (value.kind != Kind::kTensor) {
    return InvalidArgument("it is not a tensor; save model.state_dict() alone");
  }
  const std::vector<Value*>& storage = value.items[0]->items;
  if (storage[2]->text.size() > kMaxNameBytes)
    return InvalidArgument("its storage's key is too long");
  PickledTensor tensor = {.dtype = std::string(storage[1]->text),
                          .storage = std::string(storage[2]->text),
                          .storage_elements = storage[4]->number,
                          .offset = value.items[1]->number,
                          .elements = 1};
  PLUME_ASSIGN_OR_RETURN(tensor.shape, Sizes(*value.items[2]));
  PLUME_ASSIGN_OR_RETURN(tensor.strides, Sizes(*value.items[3]));
  if (tensor.shape.size() != tensor.strides.size()) {
    return InvalidArgument("it has ", tensor.shape.size(), " axes but ", tensor.strides.size(),
                           " strides");
  }
  bool overflow = false;
  if (std::ranges::count(tensor.shape, 0) > 0) tensor.elements = 0;
  tensor.extent = tensor.elements;
  for (size_t axis = 0; tensor.elements > 0 && axis < tensor.shape.size(); ++axis) {
    size_t span = 0;
    overflow |= __builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &span) ||
                __builtin_add_overflow(tensor.extent, span, &tensor.extent) ||
                __builtin_mul_overflow(tensor.elements, tensor.shape[axis], &tensor.elements);
  }
  if (overflow || tensor.offset > tensor.storage_elements ||
      std::max(tensor.extent, tensor.elements) > tensor.storage_elements - tensor.offset) {
    return InvalidArgument("it does not fit in its storage of ", tensor.storage_elements,
                           " elements");
  }
  return tensor;
}

}  // namespace

absl::StatusOr<std::map<std::string, PickledTensor>> ParsePickledTensors(std::string_view pickle) {
  constexpr size_t kMaxTensors = 20'000;
  Machine machine(pickle);
  PLUME_ASSIGN_OR_RETURN(const Value* dictionary, machine.Run());
  if (dictionary->kind != Kind::kDictionary || dictionary->items.size() > 2 * kMaxTensors) {
    return InvalidArgument("it does not hold a dictionary of up to ", kMaxTensors, " tensors");
  }
  std::map<std::string, PickledTensor> tensors;
  for (size_t i = 0; i < dictionary->items.size(); i += 2) {
    const Value& name = *dictionary->items[i];
    if (name.kind != Kind::kText || name.text.size() > kMaxNameBytes) {
      return InvalidArgument("a tensor's name is not text of up to ", kMaxNameBytes, " bytes");
    }
    absl::StatusOr<PickledTensor> tensor = Describe(*dictionary->items[i + 1]);
    PLUME_RETURN_IF_ERROR(At("entry " + Quoted(name.text), tensor.status()));
    tensors[std::string(name.text)] = *std::move(tensor);
  }
  return tensors;
}

}  // namespace plume
