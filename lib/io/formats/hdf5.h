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
  /// Where in the file its values lie as one little-endian array, if they do.
  std::optional<int64_t> plain_offset() const;
  /// The rows in one of its chunks, or 1. Fails if they are compressed in a way that cannot be read here.
  int64_t chunk_rows() const;
  /// Converts `rows` to the HDF5 `type`. One thread at a time does.
  void read_rows(Range rows, hid_t type, std::span<std::byte> bytes) const;
  std::vector<double> numbers(Range rows) const;
  /// All values of a short list.
  std::vector<double> numbers() const { return numbers({0, short_length()}); }
  std::vector<std::string> texts() const;

 private:
  Hdf5Object(hid_t id, Place place);
  int64_t short_length() const;

  std::shared_ptr<hid_t> id_;
  Place place_;
};

}  // namespace dspk
