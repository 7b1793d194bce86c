#pragma once

#include <optional>
#include <string>

#include "config/json.h"

namespace dspk {

/// One checked object of a config. Defaults that depend on the recording are written back into it, so that
/// run.json shows every setting.
class Settings {
 public:
  Settings(Json& values, Place place) : values_(&values), place_(std::move(place)) {}

  bool has(const std::string& key) const { return values_->contains(key) && !values_->at(key).is_null(); }

  template <class T>
  T get(const std::string& key) const {
    return values_->at(key).get<T>();
  }

  template <class T>
  std::optional<T> find(const std::string& key) const {
    return has(key) ? std::optional<T>(get<T>(key)) : std::nullopt;
  }

  /// The value given; else `fallback`, which is recorded.
  template <class T>
  T resolve(const std::string& key, const T& fallback) {
    if (!has(key)) (*values_)[key] = fallback;
    return get<T>(key);
  }

  Settings operator[](const std::string& key) { return {values_->at(key), place_ / key}; }
  Settings operator[](size_t index) { return {values_->at(index), place_ / index}; }

  /// Of a list.
  size_t size() const { return values_->size(); }

  const Place& place() const { return place_; }
  /// Where to fail if `key` is wrong whatever the recording.
  Place wrong(std::string_view key) const { return place_ / key; }
  /// Where to fail if `key` could be right for another recording.
  Place unsuited(std::string_view key) const { return {place_.file, Blame::recording, wrong(key).pointer}; }

 private:
  Json* values_;
  Place place_;
};

}  // namespace dspk
