#include "conclusion/merge.h"

#include "base/text.h"
#include "conclusion/conclude.h"
#include "conclusion/phy.h"
#include "io/formats/npy_header.h"
#include "results/identity.h"

namespace dspk {
namespace {

namespace fs = std::filesystem;

struct FinishedPart {
  fs::path folder;
  Json record;

  int index() const { return record.at("part").at("index"); }
  int count() const { return record.at("part").at("count"); }
  /// What all parts have in common.
  Json job() const {
    Json common = record;
    for (const char* key : {"part", "files", "resumed", "profile", "warnings"}) common.erase(key);
    return common;
  }
};

std::set<fs::path> part_folders(const fs::path& named) {
  const char* record = record_name(Ending::part);
  if (named.filename() == record) return {named.parent_path()};
  if (!fs::is_directory(named)) file_place(named).fail("is not a folder");
  std::set<fs::path> inside;
  for (const fs::path& entry : fs::directory_iterator(named)) {
    if (fs::is_directory(entry) && entry.filename().string().starts_with("part-")) inside.insert(entry);
  }
  return inside.empty() || fs::exists(named / record) ? std::set{named} : inside;
}

FinishedPart read_part(const fs::path& folder) {
  const std::optional<Json> record = read_record(folder / record_name(Ending::part));
  if (!record)
    file_place(folder).fail(
        "has no part.json, so it is no finished part; run it with --part, or run it again");
  if (!is_intact(folder, *record))
    file_place(folder).fail("a file of this part is missing or cut short; run it again");
  return {folder, *record};
}

void check_alike(const FinishedPart& part, const FinishedPart& first) {
  const Place place = file_place(part.folder);
  const std::string other = first.folder.string();
  if (part.count() != first.count())
    place.fail("is one of {} parts, but {} is one of {}", part.count(), other, first.count());
  if (const auto key = first_difference(deciding(part.job()), deciding(first.job())))
    place.fail("is of other settings or other input than {} ({} differs in its part.json)", other, *key);
  if (part.record.value("fit", Json()) != first.record.value("fit", Json()))
    place.fail("was made with another fit than {}; learn once with --fit-only, and give all parts that --fit",
               other);
  if (part.record.at("version") != first.record.at("version"))
    place.fail("was made by another version of dspk-cli than {}", other);
}

/// In order.
std::vector<FinishedPart> all_parts(const std::vector<fs::path>& folders) {
  std::vector<FinishedPart> parts;
  for (const fs::path& named : folders) {
    for (const fs::path& folder : part_folders(fs::absolute(named))) parts.push_back(read_part(folder));
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const FinishedPart& a, const FinishedPart& b) { return a.index() < b.index(); });
  std::map<int, fs::path> seen;
  for (const FinishedPart& part : parts) {
    check_alike(part, parts.front());
    if (const auto [twin, is_new] = seen.try_emplace(part.index(), part.folder); !is_new)
      file_place(part.folder).fail("part {} is given twice, also as {}", part.index(), twin->second.string());
  }
  std::vector<int> missing;
  for (int index = 0; index < parts.front().count(); ++index) {
    if (!seen.contains(index)) missing.push_back(index);
  }
  if (!missing.empty())
    throw Error(Blame::recording, "of the {} parts, these are missing: {}", parts.front().count(),
                runs_text(missing));
  return parts;
}

TapeForm joined_form(const std::vector<FinishedPart>& parts, const Json& file) {
  const fs::path name = file["name"].get<std::string>();
  TapeForm form{.strips = file["strips"]};
  if (name.extension() == ".npy") {
    const NpyHeader header = read_npy_header(parts.front().folder / name);
    form.array = {dtype_named(header.dtype_name()), {header.shape.begin() + 1, header.shape.end()}};
  }
  for (const FinishedPart& part : parts)
    form.known_bytes += static_cast<int64_t>(fs::file_size(part.folder / name)) - form.header_bytes();
  return form;
}

void join_files(const std::vector<FinishedPart>& parts, ResultFolder& folder) {
  std::vector<Tape*> tapes;
  for (const Json& file : parts.front().record["files"]) {
    const std::string name = file["name"];
    if (file.contains("strips")) {
      tapes.push_back(&folder.add_tape(name, joined_form(parts, file)));
    } else {
      folder.write(name, read_bytes(parts.front().folder / name));
    }
  }
  folder.start();
  for (Tape* tape : tapes) {
    for (const FinishedPart& part : parts) tape->append_file(part.folder / tape->name());
  }
}

}  // namespace

Outcome merge_parts(const std::vector<fs::path>& folders, const fs::path& output, bool force) {
  const std::vector<FinishedPart> parts = all_parts(folders);
  std::vector<fs::path> inputs;
  inputs.reserve(parts.size());
  for (const FinishedPart& part : parts) inputs.push_back(part.folder / record_name(Ending::part));
  ResultFolder folder(output, Ending::run, inputs);
  Json run = parts.front().job();
  if (const std::optional<Json> finished = force ? std::nullopt : finished_result(output, run))
    return {*finished, true};
  check_not_curated(output);
  folder.forget_checkpoint();
  claim_conclusion(folder, run);
  join_files(parts, folder);

  run["config"]["output"]["dir"] = output.string();
  run["seconds"] = Json::object();
  Warnings warnings;
  for (const FinishedPart& part : parts) {
    warnings.recall(part.record.at("warnings"));
    run["parts"].push_back({{"device", part.record.at("device")}, {"seconds", part.record.at("seconds")}});
    for (const auto& time : part.record["seconds"].items())
      run["seconds"][time.key()] = run["seconds"].value(time.key(), 0.0) + time.value().get<double>();
  }
  conclude(folder, run, warnings);
  folder.commit(run);
  return {run};
}

}  // namespace dspk
