#pragma once

#include <libdeflate.h>

#include <cstddef>
#include <memory>
#include <span>

namespace dspk {

/// False unless `packed` is a zlib stream, with the right checksum, that exactly fills `bytes`.
inline bool inflate(std::span<const std::byte> packed, std::span<std::byte> bytes) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  return libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), bytes.data(), bytes.size(),
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace dspk
