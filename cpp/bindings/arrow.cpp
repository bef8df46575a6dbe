// New numeric columns, handed to polars and pyarrow in one call and without a copy, through Arrow's
// C data interface (https://arrow.apache.org/docs/format/CDataInterface.html).
//
// The memory belongs to C++ and not to NumPy, because a library may release it on any thread, or
// while Python shuts down, where taking the GIL could hang.
#include <memory>
#include <string>
#include <vector>

#include "bindings/bindings.hpp"
#include "infra/buffer.hpp"

namespace manifill {
namespace {

// The interface fixes these two layouts.
struct ArrowSchema {
  const char *format, *name, *metadata;
  std::int64_t flags, n_children;
  ArrowSchema **children, *dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray **children, *dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

constexpr std::int64_t kNullable = 2;
constexpr Index kAlignment = 64;

struct Column {
  std::string name;
  const char* format;
  const void* buffers[2];               // validity, which is never given, and values
  std::vector<std::uint8_t> bits = {};  // the values of bools, once they are exported
};

struct Storage {
  Buffer<char> cells;
  std::vector<Column> columns;
};

using Shared = std::shared_ptr<Storage>;

// What a schema or an array owns. A consumer may move a child out and keep it longer.
template <class Node>
struct Owned {
  Shared storage;
  std::vector<Node> children;
  std::vector<Node*> pointers;

  ~Owned() {
    for (Node& child : children) {
      if (child.release) child.release(&child);
    }
  }
};

template <class Node>
Node owning(Node node, const Shared& storage, std::vector<Node> children = {}) {
  auto* owned = new Owned<Node>{storage, std::move(children), {}};
  for (Node& child : owned->children) owned->pointers.push_back(&child);
  node.n_children = owned->pointers.size();
  node.children = owned->pointers.data();
  node.private_data = owned;
  node.release = [](Node* self) {
    delete static_cast<Owned<Node>*>(self->private_data);
    self->release = nullptr;
  };
  return node;
}

template <class Node>
py::capsule capsule_of(const Node& node, const char* name) {
  return py::capsule(new Node(node), name, [](void* pointer) {
    const std::unique_ptr<Node> held(static_cast<Node*>(pointer));
    if (held->release) held->release(held.get());
  });
}

const char* format_of(const py::dtype& type) {
  static const char* const formats[4][4] = {
      {"b"}, {"c", "s", "i", "l"}, {"C", "S", "I", "L"}, {nullptr, "e", "f", "g"}};
  const std::size_t kind = std::string("biuf").find(type.kind());
  require(kind != std::string::npos && type.itemsize() <= 8,
          "Expected bools, integers or floats of up to 64 bits.");
  return formats[kind][__builtin_ctz(type.itemsize())];
}

// Arrow's bools are bits.
std::vector<std::uint8_t> packed(const char* flags, Index count) {
  std::vector<std::uint8_t> bits(count / 8 + 1);
  for (Index at = 0; at < count / 8; ++at) {
    for (int bit = 0; bit < 8; ++bit) bits[at] |= (flags[8 * at + bit] != 0) << bit;
  }
  for (Index at = count / 8 * 8; at < count; ++at) bits.back() |= (flags[at] != 0) << at % 8;
  return bits;
}

using Run = std::tuple<Index, Index, py::dtype>;  // the start and stop of its names

class NewColumns {
 public:
  NewColumns(const py::list& names, const std::vector<Run>& runs, Index rows) : rows_(rows) {
    const auto bytes_of = [&](const Run& run) {
      const auto& [start, stop, type] = run;
      require(0 <= start && start <= stop && rows >= 0, "The runs or the rows are out of range.");
      return round_up((stop - start) * rows * type.itemsize(), kAlignment);
    };
    Index bytes = 0;
    for (const Run& run : runs) bytes += bytes_of(run);
    bytes += bytes > kHugePageBytes ? kHugePageBytes : 0;  // or the end would get small pages
    storage_ = std::make_shared<Storage>(Storage{Buffer<char>(bytes), {}});
    const py::capsule base(new Shared(storage_),
                           [](void* held) { delete static_cast<Shared*>(held); });
    char* first = storage_->cells.data();
    for (const Run& run : runs) {
      const auto& [start, stop, type] = run;
      const Index cell = type.itemsize();
      const char* format = format_of(type);
      for (Index at = start; at < stop; ++at) {
        storage_->columns.push_back(
            {names[at].cast<std::string>(), format, {nullptr, first + (at - start) * rows * cell}});
      }
      matrices.append(py::array(type, {rows, stop - start}, {cell, rows * cell}, first, base));
      first += bytes_of(run);
    }
  }

  // The columns as one struct array.
  py::tuple exported(const py::object& /* requested_schema */) const {
    static const void* no_validity[1] = {};
    std::vector<ArrowSchema> fields;
    std::vector<ArrowArray> arrays;
    for (Column& column : storage_->columns) {
      if (*column.format == 'b' && column.bits.empty()) {
        column.bits = packed(static_cast<const char*>(column.buffers[1]), rows_);
        column.buffers[1] = column.bits.data();
      }
      fields.push_back(owning(schema(column.format, column.name.c_str()), storage_));
      arrays.push_back(owning(array(2, column.buffers), storage_));
    }
    return py::make_tuple(
        capsule_of(owning(schema("+s", ""), storage_, std::move(fields)), "arrow_schema"),
        capsule_of(owning(array(1, no_validity), storage_, std::move(arrays)), "arrow_array"));
  }

  py::list matrices;  // one for each run, to be filled before the export

 private:
  static ArrowSchema schema(const char* format, const char* name) {
    return {format, name, nullptr, kNullable, 0, nullptr, nullptr, nullptr, nullptr};
  }

  ArrowArray array(Index n_buffers, const void** buffers) const {
    return {rows_, 0, 0, n_buffers, 0, buffers, nullptr, nullptr, nullptr, nullptr};
  }

  Index rows_;
  Shared storage_;
};

const Bindings bindings([](py::module_& module) {
  py::class_<NewColumns>(module, "NewColumns")
      .def(py::init<const py::list&, const std::vector<Run>&, Index>(), "names"_a, "runs"_a,
           "rows"_a)
      .def_readonly("matrices", &NewColumns::matrices)
      .def("__arrow_c_array__", &NewColumns::exported, "requested_schema"_a = py::none());
});

}  // namespace
}  // namespace manifill
