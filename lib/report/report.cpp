#include "report/report.h"

#include "base/embedded.h"
#include "base/text.h"
#include "io/identity.h"
#include "report/figures.h"
#include "report/findings.h"

namespace dspk {
namespace {

/// Cut short, so that no list in a config can swell the page. run.json has all of it.
std::string shown(const std::string& text, size_t most = 400) {
  if (text.size() <= most) return escaped(text);
  while ((text[most] & 0xC0) == 0x80 && most > 0) --most;  // Within a UTF-8 character.
  return escaped(text.substr(0, most)) + " …";
}

std::string duration_text(double seconds) {
  return seconds < 0.1    ? fmt::format("{:.3f} s", seconds)
         : seconds < 600  ? fmt::format("{:.3g} s", seconds)
         : seconds < 7200 ? fmt::format("{:.3g} min", seconds / 60)
                          : fmt::format("{:.3g} h", seconds / 3600);
}

std::string title_of(const Json& input) {
  const std::filesystem::path path = input["path"].get<std::string>();
  if (path == kStandardStream) return "Standard input";
  return (has_stock_name(path) ? path.parent_path().filename() / path.filename() : path.filename()).string();
}

std::string origin_of(const Json& input) {
  const size_t files = input.value("files", Json::array()).size();
  return input["path"].get<std::string>() +
         (files > 1 ? fmt::format(" and {} more, joined", files - 1) : "") +
         (input["stream"].is_string() ? ", stream " + input["stream"].get<std::string>() : "");
}

std::string headline(const Summary& summary, const Json& run) {
  const size_t channels =
      summary.sites.empty() ? run["input"]["channels"].get<size_t>() : summary.sites.size();
  const auto searched = std::count_if(summary.sites.begin(), summary.sites.end(),
                                      [](const auto& site) { return site.second.noise_uv.has_value(); });
  std::string extent = fmt::format(
      "{}{} on {}{} channels, recorded at {:.6g} Hz", duration_text(summary.seconds()),
      summary.samples.begin > 0 ? fmt::format(", from {:.6g} s,", summary.time_s(summary.samples.begin)) : "",
      summary.spikes && searched < std::ssize(summary.sites) ? fmt::format("{} of ", searched) : "", channels,
      summary.rate_hz);
  if (!summary.spikes) return extent;
  const auto spikes = static_cast<double>(*summary.spikes);
  return fmt::format("{} spikes in {}", spikes == 0 ? "No" : count_text(spikes), extent);
}

/// Without spikes too little is checked to say that all is well.
std::string findings_list(const std::vector<Finding>& findings, bool has_spikes) {
  constexpr int kMost = 40;
  int count = 0;
  std::string worries;
  std::string others;
  for (const Finding& finding : findings) {
    if (!finding.is_worrying) others += shown(finding.text) + " ";
    if (finding.is_worrying && ++count <= kMost)
      worries += fmt::format("<li class=\"worry\">{}</li>\n", shown(finding.text, 1000));
  }
  const std::string verdict = count > 0    ? fmt::format("{} thing{} to check", count, count > 1 ? "s" : "")
                              : has_spikes ? "Nothing looks wrong"
                                           : "No warnings";
  return fmt::format("<div class=\"findings{}\"><h2>{}</h2><ul>{}</ul><p class=\"fine\">{}</p></div>\n",
                     count > 0 ? " worrying" : "", verdict, worries, others);
}

std::string section(std::string_view title, std::string_view caption, std::string_view content) {
  if (content.empty()) return {};
  return fmt::format("<section><h2>{}</h2><p>{}</p><div class=\"figure\">{}</div></section>\n", title,
                     caption, content);
}

std::string row(const std::string& name, const std::string& value) {
  return fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", shown(name), value);
}

std::string keys_text(const Json& keys) {
  std::vector<std::string> parts;
  for (const auto& key : keys.items()) {
    if (key.key() != "op" && key.key() != "chain" && !key.value().is_null())
      parts.push_back(fmt::format("<span>{} <b>{}</b></span>", escaped(key.key()),
                                  shown(json_line(key.value()), key.value().is_string() ? 400 : 40)));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string step_rows(const Json& steps, const std::string& prefix) {
  std::string html;
  for (size_t i = 0; i < steps.size(); ++i) {
    html += row(fmt::format("{}{} {}", prefix, i, steps[i]["op"].get<std::string>()), keys_text(steps[i]));
    if (steps[i].contains("chain")) html += step_rows(steps[i]["chain"], fmt::format("{}{}.", prefix, i));
  }
  return html;
}

std::string settings_table(const Json& run) {
  const Json& config = run["config"];
  const double fit_s = run["seconds"]["fit"];
  const double stream_s = run["seconds"]["stream"];
  std::string times = fmt::format(
      "{} to start and learn, and {} to stream, of which {} was spent waiting for input",
      duration_text(fit_s), duration_text(stream_s), duration_text(run["seconds"]["waiting_for_input"]));
  times += run.contains("resumed") ? "; after the last interruption"
           : run.contains("parts")
               ? fmt::format("; summed over {} parts", run["parts"].size())
               : fmt::format("; {:.1f} times real time",
                             run["seconds"]["recording"].get<double>() / (fit_s + stream_s));
  std::string remarks;
  for (const Json& text : run["pending"]["remarks"]) remarks += "<div>" + shown(text) + "</div>";
  return "<table>" + row("input", keys_text(config["input"])) + step_rows(config["chain"], "") +
         (config["fit"].empty() ? "" : row("fit", keys_text(config["fit"]))) +
         (remarks.empty() ? "" : row("notes", remarks)) + row("device", shown(run["device"]["name"])) +
         row("time", times) + row("program", "dspk-cli " DSPK_VERSION) + "</table>";
}

std::string edges_table(const Json& run) {
  constexpr size_t kMost = 64;
  std::string html;
  size_t count = 0;
  for (const Json& line : run.value("edges", Json::array())) {
    if (++count > kMost) break;
    html +=
        row(fmt::format("{}, bit {}", line.value("input", "column " + json_line(line["column"])),
                        json_line(line["bit"])),
            fmt::format("{} rising, {} falling", count_text(line["rising"]), count_text(line["falling"])));
  }
  return html.empty() ? html : "<table>" + html + "</table>";
}

}  // namespace

std::string report_page(const ResultFolder& folder, const Json& run, const SpikeClusters& clusters) {
  const Summary summary = summarise(folder, run);
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{0}</title>\n<style>\n{1}</style>\n"
      "<h1>{0}</h1><p class=\"path\">{2}</p><p class=\"headline\">{3}</p>\n",
      shown(title_of(run["input"])), style_files().at("report"), shown(origin_of(run["input"])),
      headline(summary, run));
  html += findings_list(findings_in(summary, run), summary.spikes.has_value());
  if (!summary.sites.empty())
    html += section(
        "Channels",
        "Each shank or group has a colour. Bad channels are red rings; point at a site for its number.",
        probe_figure(summary));
  if (summary.spikes > 0) {
    const auto drawn = static_cast<double>(summary.some_spikes.size());
    html += section(
        "Drift",
        fmt::format("{1}. {0}",
                    summary.has_geometry ? "Bands that bend together show the probe moving in the brain."
                                         : "A change of shade along a channel shows its wire moving.",
                    summary.spikes > std::ssize(summary.some_spikes)
                        ? count_text(drawn) + " of the spikes, drawn evenly"
                        : "A dot for each spike"),
        drift_figure(summary));
    html += section("Rate",
                    "On all channels together. Red marks blanked time; pale red, a bin with a little of it.",
                    rate_figure(summary));
  }
  html += section("Signal",
                  summary.spikes
                      ? "The busiest of a few moments in the middle, before any whitening. Rings mark the "
                        "spikes found on these channels."
                      : "From near the middle, before any whitening.",
                  trace_figure(summary, folder, run));
  if (summary.spikes > 0) {
    html += section(
        "Mean waveforms",
        fmt::format(
            "Busy {} from along the probe, with their number of spikes. Neighbouring channels are grey.",
            clusters.templates > 0 ? "templates" : "channels"),
        waveform_figure(summary, clusters));
    html += section("Scores",
                    "All but the largest 2%. A pile against the threshold is noise, or neurons too far away "
                    "to be caught whole.",
                    score_figure(summary));
  }
  html += section("Sync lines", "The changes in edges.npy.", edges_table(run));
  return html +
         section("Settings and timings", "Long lists are cut short; run.json has them whole.",
                 settings_table(run)) +
         "</html>\n";
}

}  // namespace dspk
