#include "report/report.h"

#include "base/embedded.h"
#include "base/text.h"
#include "report/figures.h"
#include "report/findings.h"

namespace dspk {
namespace {

/// Cut short, so that no list in a config can swell the page. run.json has all of it.
std::string shown(const std::string& text, size_t most = 400) {
  return text.size() <= most ? escaped(text)
                             : escaped(text.substr(0, std::min(most, text.find_last_of(" ,/", most)))) + " …";
}

std::string duration_text(double seconds) {
  return seconds < 0.1    ? fmt::format("{:.3f} s", seconds)
         : seconds < 600  ? fmt::format("{:.3g} s", seconds)
         : seconds < 7200 ? fmt::format("{:.3g} min", seconds / 60)
                          : fmt::format("{:.3g} h", seconds / 3600);
}

std::string headline(const Summary& summary, const Json& run) {
  const std::string extent = fmt::format(
      "{} on {} channels at {:.6g} Hz", duration_text(summary.seconds()),
      summary.sites.empty() ? run["input"]["channels"].get<size_t>() : summary.sites.size(), summary.rate_hz);
  if (!summary.spikes) return extent;
  const auto spikes = static_cast<double>(*summary.spikes);
  return fmt::format("{} spikes in {}", spikes == 0 ? "No" : count_text(spikes), extent);
}

std::string findings_list(const std::vector<Finding>& findings) {
  constexpr size_t kMost = 40;
  const auto worries = std::count_if(findings.begin(), findings.end(), std::mem_fn(&Finding::is_worrying));
  std::string html = worries == 0
                         ? R"(<div class="findings"><h2>Nothing looks wrong</h2><ul>)"
                         : fmt::format(R"(<div class="findings worrying"><h2>{} thing{} to check</h2><ul>)",
                                       worries, worries > 1 ? "s" : "");
  for (const Finding& finding : std::span(findings).first(std::min(kMost, findings.size())))
    html += fmt::format("<li class=\"{}\">{}</li>\n", finding.is_worrying ? "worry" : "fine",
                        shown(finding.text, 1000));
  return html + "</ul></div>\n";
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
               : fmt::format("; {:.3g} times real time",
                             run["seconds"]["recording"].get<double>() / (fit_s + stream_s));
  return "<table>" + row("input", keys_text(config["input"])) + step_rows(config["chain"], "") +
         (config["fit"].empty() ? "" : row("fit", keys_text(config["fit"]))) +
         row("device", shown(run["device"]["name"])) + row("time", times) +
         row("program", "dspk-cli " DSPK_VERSION) + "</table>";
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
  const std::string path = run["input"]["path"];
  const std::string name =
      path == kStandardStream ? "Standard input" : std::filesystem::path(path).filename().string();
  const Json& stream = run["input"]["stream"];
  std::string html = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{0}</title>\n<style>\n{1}</style>\n"
      "<h1>{0}</h1><p class=\"path\">{2}</p><p class=\"headline\">{3}</p>\n",
      shown(name), style_files().at("report"),
      shown(stream.is_string() ? path + ", stream " + stream.get<std::string>() : path),
      headline(summary, run));
  html += findings_list(findings_in(summary, run));
  if (!summary.sites.empty())
    html += section(
        "Channels",
        "Each shank or group has a colour. Bad channels are red rings; point at a site for its number.",
        probe_figure(summary));
  if (summary.spikes > 0) {
    const auto drawn = static_cast<double>(summary.some_spikes.size());
    html += section("Drift",
                    fmt::format("{}. Bands that bend together show the probe moving in the brain.",
                                summary.spikes > std::ssize(summary.some_spikes)
                                    ? count_text(drawn) + " of the spikes, drawn evenly"
                                    : "A dot for each spike"),
                    drift_figure(summary));
    html += section("Rate", "On all channels together. Red bars show what share of the time is blanked.",
                    rate_figure(summary));
  }
  html += section("Signal",
                  summary.spikes ? "A busy moment near the middle, before any whitening. Rings mark the "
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
