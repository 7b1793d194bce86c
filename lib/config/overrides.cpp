#include "config/overrides.h"

#include <charconv>

#include "base/text.h"

namespace dspk {
namespace {

constexpr size_t kMaxKeyParts = 24;

struct NamedStep {
  std::string op;
  std::string key;  ///< Such as chain.2.chain.0.
  Json* step;
};

void list_steps(Json& parent, const std::string& prefix, std::vector<NamedStep>& steps) {
  if (!parent.contains("chain") || !parent["chain"].is_array()) return;
  for (size_t i = 0; i < parent["chain"].size(); ++i) {
    Json& step = parent["chain"][i];
    if (!step.contains("op") || !step["op"].is_string()) continue;
    const std::string key = fmt::format("{}chain.{}", prefix, i);
    steps.push_back({folded(step["op"].get<std::string>()), key, &step});
    list_steps(step, key + ".", steps);
  }
}

Json& only_step(Json& config, const std::string& op, const Place& place) {
  std::vector<NamedStep> steps;
  list_steps(config, "", steps);
  std::vector<std::string> known = {"input", "chain", "fit", "output"};
  std::vector<std::string> matches;
  Json* match = nullptr;
  for (const NamedStep& step : steps) {
    known.push_back(step.op);
    if (step.op != op) continue;
    matches.push_back(step.key);
    match = step.step;
  }
  if (match == nullptr) place.fail("the config has no section or step '{}'; {}", op, suggestion(op, known));
  if (matches.size() > 1)
    place.fail("the chain has {} '{}' steps; name one as {}", matches.size(), op, fmt::join(matches, " or "));
  return *match;
}

Json& member(Json& parent, const std::string& part, const Place& place) {
  if (parent.is_object() || parent.is_null()) return parent[part];
  if (!parent.is_array()) place.fail("'{}' is looked for inside a plain value", part);
  size_t index = 0;
  const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), index);
  if (error != std::errc() || end != part.data() + part.size() || index >= parent.size()) {
    place.fail("'{}' is not an index into a list of {}, counted from 0", part, parent.size());
  }
  return parent[index];
}

/// JSON; or a number or truth value as people also type it, such as .5 or True; or else text.
Json typed_value(const std::string& text, const Place& place) {
  if (Json::accept(text)) return parse_json(text, place);
  if (folded(text) == "true" || folded(text) == "false") return folded(text) == "true";
  const std::optional<double> number = parse_number(text);
  return number && text.find('.') != std::string::npos ? Json(*number) : Json(text);
}

}  // namespace

void apply_override(Json& config, const std::string& assignment) {
  const Place place{fmt::format("--set {:.100}", assignment)};
  const size_t equals = assignment.find('=');
  std::vector<std::string> parts;
  for (const std::string_view part : split(std::string_view(assignment).substr(0, equals), "."))
    parts.push_back(folded(part));
  if (equals != std::string::npos && parts.size() == 1)
    place.fail("put its section or step before the key, as in detect.threshold=4.5 or output.phy=true");
  if (equals == std::string::npos || parts.size() < 2 || parts.size() > kMaxKeyParts) {
    place.fail("expected KEY=VALUE, such as detect.threshold=4.5 or input.channels=64");
  }
  const std::string& head = parts[0];
  const bool is_section = head == "input" || head == "chain" || head == "fit" || head == "output";
  Json* target = is_section ? &config[head] : &only_step(config, head, place);
  for (size_t i = 1; i < parts.size(); ++i) target = &member(*target, parts[i], place);

  *target = typed_value(assignment.substr(equals + 1), place);
}

}  // namespace dspk
