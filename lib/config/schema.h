// Settings are declared once, as JSON Schema. Checking, defaults, `dspk-cli schema` and the reference page
// all come from that declaration.
#pragma once

#include <string>
#include <vector>

#include "config/json.h"

namespace dspk {

struct Key {
  std::string name;
  Json type;
  std::string help;
  Json fallback;  ///< The default. A key with none may be left out or null, unless it is required.
  bool required = false;
};

inline Key required(std::string name, Json type, std::string help) {
  return {std::move(name), std::move(type), std::move(help), nullptr, true};
}

namespace type {

Json boolean();
Json text();
Json any_text();  ///< May be empty.
Json choice(const std::vector<std::string>& words);
Json integer(int64_t least, int64_t most);
Json number(double least, double most);
Json positive(double most);
Json list(const Json& item, size_t least, size_t most);
/// One value, or a list of them.
Json one_or_list(const Json& item, size_t most);
Json or_null(Json type);
Json object(const std::vector<Key>& keys);
/// An object of another program's, whose other keys are passed over.
Json with_others(const std::vector<Key>& keys);
/// One of several objects, told apart by their key "op".
Json one_of(const std::vector<Json>& objects);
/// The type at this JSON pointer into the whole schema.
Json same_as(const std::string& pointer);

}  // namespace type

/// `value` with its keys in declared order, choices folded and defaults filled in. Fails if it breaks
/// `schema`.
Json checked(const Json& value, const Json& schema, const Place& place);

}  // namespace dspk
