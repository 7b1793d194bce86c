// The types in which numbers are stored. All are little-endian.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace dspk {

static_assert(std::endian::native == std::endian::little);

struct Dtype {
  std::string_view name;
  char kind;  ///< As in NumPy: 'i', 'u' or 'f'.
  int bytes;
  std::string_view c_name;

  bool is_integer() const { return kind != 'f'; }
};

constexpr Dtype dtype_named(std::string_view name) {
  constexpr std::array<Dtype, 8> kDtypes = {{{"int8", 'i', 1, "char"},
                                             {"uint8", 'u', 1, "uchar"},
                                             {"int16", 'i', 2, "short"},
                                             {"uint16", 'u', 2, "ushort"},
                                             {"int32", 'i', 4, "int"},
                                             {"uint32", 'u', 4, "uint"},
                                             {"int64", 'i', 8, "long"},

                                             {"float32", 'f', 4, "float"}}};
  const auto* found =
      std::find_if(kDtypes.begin(), kDtypes.end(), [&](Dtype dtype) { return dtype.name == name; });
  return kDtypes.at(found - kDtypes.begin());
}

inline constexpr Dtype kInt16 = dtype_named("int16");
inline constexpr Dtype kInt32 = dtype_named("int32");
inline constexpr Dtype kInt64 = dtype_named("int64");
inline constexpr Dtype kFloat32 = dtype_named("float32");

/// Calls visit(T()) for the type T of a recording's samples.
template <class Visit>
void with_type(Dtype dtype, Visit visit) {
  if (dtype.kind == 'f') return visit(float());
  // NOLINTBEGIN(bugprone-branch-clone): it takes the zeros of two types for the same.
  if (dtype.bytes == 1) return dtype.kind == 'i' ? visit(int8_t()) : visit(uint8_t());
  if (dtype.bytes == 2) return dtype.kind == 'i' ? visit(int16_t()) : visit(uint16_t());
  return dtype.kind == 'i' ? visit(int32_t()) : visit(uint32_t());
  // NOLINTEND(bugprone-branch-clone)
}

}  // namespace dspk
