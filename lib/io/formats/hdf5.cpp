#include "io/formats/hdf5.h"

#include <functional>
#include <mutex>

#include "io/file.h"

namespace dspk {
namespace {

constexpr int64_t kMaxListLength = 1'000'000;
constexpr size_t kMaxTextBytes = 1024;

/// The library prints a trace for every failure unless each thread tells it not to.
void silence() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

std::mutex one_at_a_time;  // Not every build of the library is safe for threads.

/// Any kind of identifier.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// `count` strings of the stored `type`, which may be of fixed or of variable length. Empty if they cannot be
/// read.
std::vector<std::string> read_texts(hid_t type, size_t count, const std::function<herr_t(void*)>& read) {
  std::vector<std::string> texts;
  if (H5Tget_class(type) != H5T_STRING) return texts;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> pointers(count);
    if (read(pointers.data()) < 0) return texts;
    for (char* pointer : pointers) {
      texts.emplace_back(pointer != nullptr ? pointer : "");
      H5free_memory(pointer);
    }
  } else if (const size_t size = H5Tget_size(type); size <= kMaxTextBytes) {
    std::string letters(count * size, '\0');
    if (read(letters.data()) < 0) return texts;
    for (size_t i = 0; i < count; ++i)
      texts.emplace_back(&letters[i * size], strnlen(&letters[i * size], size));
  }
  return texts;
}

bool is_single(hid_t attribute) {
  return attribute >= 0 && H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == 1;
}

}  // namespace

Hdf5Object::Hdf5Object(hid_t id, Place place)
    : id_(new hid_t(id), [](const hid_t* own) { const Handle closing(*std::unique_ptr<const hid_t>(own)); }),
      place_(std::move(place)) {}

Hdf5Object Hdf5Object::open(const std::filesystem::path& path) {
  silence();
  File::open(path);  // For its account of a file that may not be read.
  // A chunk that does not fit the cache is read a row at a time.
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_cache(access, 0, 521, 64 << 20, 1);
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file < 0)
    file_place(path).fail("is not an HDF5 file, or is cut off, or another program is writing to it");
  return {H5Oopen(file, "/", H5P_DEFAULT), file_place(path)};
}

std::optional<Hdf5Object> Hdf5Object::find(const std::string& path) const {
  const hid_t found = H5Oopen(id(), path.c_str(), H5P_DEFAULT);
  return found < 0 ? std::nullopt : std::optional(Hdf5Object(found, place_ / path));
}

Hdf5Object Hdf5Object::at(const std::string& path) const {
  const std::optional<Hdf5Object> found = find(path);
  if (!found) (place_ / path).fail("is missing");
  return *found;
}

std::vector<std::string> Hdf5Object::descendants() const {
  std::vector<std::string> paths;
  const auto add = [](hid_t, const char* name, const H5L_info_t* link, void* list) -> herr_t {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (H5Lvisit(id(), H5_INDEX_NAME, H5_ITER_INC, add, &paths) < 0)
    place_.fail("cannot be listed; the file is damaged");
  return paths;
}

std::optional<double> Hdf5Object::number_attribute(const char* name) const {
  const Handle attribute(H5Aopen(id(), name, H5P_DEFAULT));
  if (attribute < 0) return std::nullopt;
  double value = 0;
  if (!is_single(attribute) || H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) < 0)
    place_.fail("its {} is not a number", name);
  return value;
}

std::optional<std::string> Hdf5Object::text_attribute(const char* name) const {
  const Handle attribute(H5Aopen(id(), name, H5P_DEFAULT));
  if (!is_single(attribute)) return std::nullopt;
  const Handle type(H5Aget_type(attribute));
  const std::vector<std::string> texts =
      read_texts(type, 1, [&](void* to) { return H5Aread(attribute, type, to); });
  return texts.empty() ? std::nullopt : std::optional(texts[0]);
}

std::optional<Hdf5Object> Hdf5Object::referenced_by(const char* name) const {
  const Handle attribute(H5Aopen(id(), name, H5P_DEFAULT));
  hobj_ref_t reference = 0;
  if (!is_single(attribute) || H5Aread(attribute, H5T_STD_REF_OBJ, &reference) < 0) return std::nullopt;
  const hid_t found = H5Rdereference2(id(), H5P_DEFAULT, H5R_OBJECT, &reference);
  return found < 0 ? std::nullopt : std::optional(Hdf5Object(found, place_ / name));
}

std::vector<int64_t> Hdf5Object::shape() const {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int rank = H5Sget_simple_extent_dims(Handle(H5Dget_space(id())), sizes.data(), nullptr);
  if (rank < 0) place_.fail("is not a dataset");
  return {sizes.begin(), sizes.begin() + rank};
}

std::string Hdf5Object::dtype_name() const {
  const Handle type(H5Dget_type(id()));
  const H5T_class_t kind = H5Tget_class(type);
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) place_.fail("does not hold numbers");
  return fmt::format("{}{}",
                     kind == H5T_FLOAT                   ? "float"
                     : H5Tget_sign(type) == H5T_SGN_NONE ? "uint"
                                                         : "int",
                     8 * H5Tget_size(type));
}

bool Hdf5Object::has_type(hid_t type) const { return H5Tequal(Handle(H5Dget_type(id())), type) > 0; }

std::optional<int64_t> Hdf5Object::plain_offset() const {
  // An external link leads to another file.
  std::string file(place_.file.size() + 2, '\0');
  file.resize(std::max<ssize_t>(0, H5Fget_name(id(), file.data(), file.size())));
  const haddr_t offset = H5Dget_offset(id());
  return offset != HADDR_UNDEF && H5Dget_storage_size(id()) > 0 && place_.file == file
             ? std::optional<int64_t>(offset)
             : std::nullopt;
}

std::optional<Hdf5Chunks> Hdf5Object::chunks() const {
  const Handle creation(H5Dget_create_plist(id()));
  std::array<hsize_t, H5S_MAX_RANK> sizes{1, 1};
  if (H5Pget_chunk(creation, H5S_MAX_RANK, sizes.data()) <= 0) return std::nullopt;
  Hdf5Chunks chunks{static_cast<int64_t>(sizes[0]), static_cast<int64_t>(sizes[1])};
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    const H5Z_filter_t filter = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    chunks.filters.push_back(filter);
    if (H5Zfilter_avail(filter) <= 0) {
      place_.fail(
          "is compressed with HDF5 filter {} (32000 is LZF, 32001 Blosc, 32015 Zstd), whose plugin is not "
          "installed; put it in a folder on HDF5_PLUGIN_PATH",
          filter);
    }
  }
  return chunks;
}

bool Hdf5Object::read_chunk(int64_t row, int64_t column, std::vector<std::byte>& bytes) const {
  const std::lock_guard lock(one_at_a_time);
  silence();
  const std::array start = {static_cast<hsize_t>(row), static_cast<hsize_t>(column)};
  hsize_t size = 0;
  if (H5Dget_chunk_storage_size(id(), start.data(), &size) < 0 || size == 0) return false;
  bytes.resize(size);
  uint32_t skipped_filters = 0;
  return H5Dread_chunk(id(), H5P_DEFAULT, start.data(), &skipped_filters, bytes.data()) >= 0 &&
         skipped_filters == 0;
}

void Hdf5Object::read_rows(Range rows, hid_t type, std::span<std::byte> bytes) const {
  const std::lock_guard lock(one_at_a_time);
  silence();
  const std::vector<int64_t> sizes = shape();
  std::vector<hsize_t> start(sizes.size());
  std::vector<hsize_t> count(sizes.begin(), sizes.end());
  start.at(0) = rows.begin;
  count[0] = rows.size();
  const Handle in_file(H5Dget_space(id()));
  const Handle in_memory(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
  if (H5Sget_simple_extent_npoints(in_memory) * H5Tget_size(type) != bytes.size() ||
      H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr) < 0 ||
      H5Dread(id(), type, in_memory, in_file, H5P_DEFAULT, bytes.data()) < 0) {
    place_.fail("rows {} to {} cannot be read as numbers; a chunk is corrupt, or the file is cut off",
                rows.begin, rows.end - 1);
  }
}

std::vector<double> Hdf5Object::numbers(Range rows) const {
  std::vector<double> values(rows.size());
  if (!rows.empty()) read_rows(rows, H5T_NATIVE_DOUBLE, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<std::string> Hdf5Object::texts() const {
  const Handle type(H5Dget_type(id()));
  const size_t count = short_length();
  std::vector<std::string> texts = read_texts(
      type, count, [&](void* to) { return H5Dread(id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to); });
  if (texts.size() != count) place_.fail("cannot be read as text");
  return texts;
}

std::vector<std::string> Hdf5Object::references() const {
  std::vector<hobj_ref_t> addresses(short_length());
  if (H5Dread(id(), H5T_STD_REF_OBJ, H5S_ALL, H5S_ALL, H5P_DEFAULT, addresses.data()) < 0)
    place_.fail("is not a list of references");
  std::vector<std::string> words(addresses.size());
  std::transform(addresses.begin(), addresses.end(), words.begin(),
                 [](hobj_ref_t address) { return std::to_string(address); });
  return words;
}

int64_t Hdf5Object::short_length() const {
  const std::vector<int64_t> sizes = shape();
  if (sizes.size() != 1 || sizes[0] < 0 || sizes[0] > kMaxListLength)
    place_.fail("is not a list of at most {} values", kMaxListLength);
  return sizes[0];
}

}  // namespace dspk
