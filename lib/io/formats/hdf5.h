// The little of HDF5 that NWB needs, with handles that close themselves.
#pragma once

#include <hdf5.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/range.h"
#include "config/json.h"

namespace dspk {

struct Hdf5Chunks {
  int64_t rows;
  int64_t columns;
  std::vector<H5Z_filter_t> filters;  ///< In the order in which they were applied.
};

/// A group or a dataset. Failures name the file and the object.
class Hdf5Object {
 public:
  /// The root group.
  static Hdf5Object open(const std::filesystem::path& path);

  hid_t id() const { return *id_; }
  const Place& place() const { return place_; }

  /// `path` may go through groups that are missing too.
  std::optional<Hdf5Object> find(const std::string& path) const;
  Hdf5Object at(const std::string& path) const;
  /// The paths of all that lies below a group, sorted.
  std::vector<std::string> descendants() const;

  std::optional<double> number_attribute(const char* name) const;
  std::optional<std::string> text_attribute(const char* name) const;
  /// The object that an attribute refers to.
  std::optional<Hdf5Object> referenced_by(const char* name) const;

  // For datasets.
  std::vector<int64_t> shape() const;
  /// NumPy's name for its type, such as "int16". Fails unless that is a number.
  std::string dtype_name() const;
  bool has_type(hid_t type) const;
  /// Where in the file its values lie as one array, if they do.
  std::optional<int64_t> plain_offset() const;
  /// None unless it is chunked. Fails if it is compressed in a way that cannot be read here.
  std::optional<Hdf5Chunks> chunks() const;
  /// The chunk that starts at this row and column, as stored. False if it is absent, or skipped a filter.
  bool read_chunk(int64_t row, int64_t column, std::vector<std::byte>& bytes) const;
  /// Converts `rows` to the HDF5 `type`.
  void read_rows(Range rows, hid_t type, std::span<std::byte> bytes) const;
  std::vector<double> numbers(Range rows) const;
  /// All values of a short list.
  std::vector<double> numbers() const { return numbers({0, short_length()}); }
  std::vector<std::string> texts() const;
  /// For a list of references, words that are the same exactly where the objects are.
  std::vector<std::string> references() const;

 private:
  Hdf5Object(hid_t id, Place place);
  int64_t short_length() const;

  std::shared_ptr<hid_t> id_;
  Place place_;
};

}  // namespace dspk
