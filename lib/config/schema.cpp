#include "config/schema.h"

#include <cmath>

#include "base/text.h"

namespace dspk {
namespace type {

Json boolean() { return {{"type", {"boolean"}}}; }

Json text() { return {{"type", {"string"}}, {"minLength", 1}}; }

Json any_text() { return {{"type", {"string"}}}; }

Json choice(const std::vector<std::string>& words) { return {{"type", {"string"}}, {"enum", words}}; }

Json integer(int64_t least, int64_t most) {
  return {{"type", {"integer"}}, {"minimum", least}, {"maximum", most}};
}

Json number(double least, double most) {
  return {{"type", {"number"}}, {"minimum", least}, {"maximum", most}};
}

Json positive(double most) { return {{"type", {"number"}}, {"exclusiveMinimum", 0}, {"maximum", most}}; }

Json list(const Json& item, size_t least, size_t most) {
  return {{"type", {"array"}}, {"items", item}, {"minItems", least}, {"maxItems", most}};
}

Json one_or_list(const Json& item, size_t most) {
  Json either = item;
  either.update(list(item, 1, most));
  either["type"].insert(either["type"].begin(), item["type"][0]);
  return either;
}

Json or_null(Json type) {
  type["type"].push_back("null");
  if (type.contains("enum")) type["enum"].push_back(nullptr);
  return type;
}

Json object(const std::vector<Key>& keys) {
  Json properties = Json::object();
  Json required_names = Json::array();
  for (const Key& key : keys) {
    Json property = key.required || !key.fallback.is_null() ? key.type : or_null(key.type);
    property["description"] = key.help;
    if (!key.fallback.is_null()) property["default"] = key.fallback;
    if (key.required) required_names.push_back(key.name);
    properties[key.name] = property;
  }
  return {{"type", {"object"}},
          {"properties", properties},
          {"required", required_names},
          {"additionalProperties", false}};
}

Json with_others(const std::vector<Key>& keys) {
  Json schema = object(keys);
  schema["additionalProperties"] = true;
  return schema;
}

Json one_of(const std::vector<Json>& objects) { return {{"type", {"object"}}, {"oneOf", objects}}; }

Json same_as(const std::string& pointer) { return {{"$ref", "#" + pointer}}; }

}  // namespace type

namespace {

bool has_type(const Json& value, const std::string& type) {
  if (type == "integer") return value.is_number() && std::trunc(value.get<double>()) == value.get<double>();
  return type == value.type_name();
}

void check_type(const Json& value, const Json& types, const Place& place) {
  static const std::map<std::string, std::string> phrases = {
      {"array", "a list in [ ]"}, {"boolean", "true or false"},   {"integer", "a whole number"},
      {"number", "a number"},     {"object", "an object in { }"}, {"string", "text in quotes"}};
  std::vector<std::string> expected;
  for (const std::string type : types) {
    if (has_type(value, type)) return;
    if (type != "null") expected.push_back(phrases.at(type));
  }
  place.fail("expected {}, not {:.60}", fmt::join(expected, " or "), json_line(value));
}

Json checked_number(const Json& value, const Json& schema, const Place& place) {
  const double number = value;
  const bool above_zero = schema.contains("exclusiveMinimum");
  const double least = schema.value("minimum", 0.0);
  const double most = schema["maximum"];
  if (!(number >= least && number <= most) || (above_zero && number == 0)) {
    place.fail("{} is out of range; it must be {} {} and at most {}", number,
               above_zero ? "above" : "at least", least, most);
  }
  return schema["type"][0] == "integer" ? Json(static_cast<int64_t>(number)) : value;
}

std::string chosen(const std::string& text, const Json& choices, const Place& place) {
  std::vector<std::string> words;
  for (const Json& choice : choices) {
    if (choice.is_string()) words.push_back(choice);
  }
  std::string word = folded(text);
  if (std::find(words.begin(), words.end(), word) == words.end()) {
    place.fail("'{:.60}' is not known; {}", text, suggestion(word, words));
  }
  return word;
}

Json checked_text(const std::string& text, const Json& schema, const Place& place) {
  if (schema.contains("enum")) return chosen(text, schema["enum"], place);
  if ((text.empty() && schema.contains("minLength")) || text.find('\0') != std::string::npos)
    place.fail("must not be empty or hold a NUL");
  return text;
}

Json checked_within(const Json& root, const Json& value, const Json& schema, const Place& place);

Json checked_list(const Json& root, const Json& list, const Json& schema, const Place& place) {
  const size_t least = schema["minItems"];
  const size_t most = schema["maxItems"];
  if (list.size() < least || list.size() > most) {
    place.fail("has {} entries; expected {}", list.size(),
               least == most ? std::to_string(most) : fmt::format("{} to {}", least, most));
  }
  Json result = Json::array();
  for (size_t i = 0; i < list.size(); ++i)
    result.push_back(checked_within(root, list[i], schema["items"], place / i));
  return result;
}

Json checked_object(const Json& root, const Json& object, const Json& schema, const Place& place) {
  const Json& properties = schema["properties"];
  for (const auto& item : object.items()) {
    if (properties.contains(item.key()) || schema["additionalProperties"] == true) continue;
    std::vector<std::string> known;
    for (const auto& property : properties.items()) known.push_back(property.key());
    place.fail("unknown key '{:.60}'; {}", item.key(), suggestion(item.key(), known));
  }
  for (const std::string name : schema["required"]) {
    if (!object.contains(name)) {
      const std::string help = properties[name]["description"];
      place.fail("'{}' is missing{}{}", name, help.empty() ? "" : ". ", help);
    }
  }
  Json result = Json::object();
  for (const auto& property : properties.items()) {
    const std::string& name = property.key();
    if (object.contains(name)) {
      result[name] = checked_within(root, object[name], property.value(), place / name);
    } else if (property.value().contains("default")) {
      result[name] = checked_within(root, property.value()["default"], property.value(), place / name);
    }
  }
  return result;
}

const Json& schema_for_op(const Json& object, const Json& schemas, const Place& place) {
  Json ops = Json::array();
  for (const Json& schema : schemas) ops.push_back(schema["properties"]["op"]["enum"][0]);
  if (!object.contains("op") || !object["op"].is_string()) {
    place.fail("needs \"op\", one of: {}", fmt::join(ops.get<std::vector<std::string>>(), ", "));
  }
  const Json op = chosen(object["op"], ops, place / "op");
  return schemas[std::find(ops.begin(), ops.end(), op) - ops.begin()];
}

Json checked_within(const Json& root, const Json& value, const Json& schema, const Place& place) {
  if (schema.contains("$ref"))
    return checked_within(root, value,
                          root.at(Json::json_pointer(schema["$ref"].get<std::string>().substr(1))), place);
  check_type(value, schema["type"], place);
  if (value.is_number()) return checked_number(value, schema, place);
  if (value.is_string()) return checked_text(value, schema, place);
  if (value.is_array()) return checked_list(root, value, schema, place);
  if (!value.is_object()) return value;
  return checked_object(
      root, value, schema.contains("oneOf") ? schema_for_op(value, schema["oneOf"], place) : schema, place);
}

}  // namespace

Json checked(const Json& value, const Json& schema, const Place& place) {
  return checked_within(schema, value, schema, place);
}

}  // namespace dspk
