#include "clients/papers/report.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "clients/cli/output.h"

namespace shoal {
namespace {

std::string WithCommas(double value, int decimals) {
  std::string text = absl::StrFormat("%.*f", decimals, value);
  const int first = text.starts_with('-') ? 1 : 0;
  for (int at = std::min(text.find('.'), text.size()) - 3; at > first; at -= 3) {
    text.insert(at, ",");
  }
  return text;
}

Cell Show(Estimate estimate, double scale, int decimals, std::string_view unit) {
  if (std::isnan(estimate.mean)) return "none";
  const auto show = [&](double value) { return WithCommas(scale * value, decimals); };
  std::string text = absl::StrCat(show(estimate.mean), unit);
  if (!std::isnan(estimate.low)) {
    absl::StrAppend(&text, " (", show(estimate.low), " to ", show(estimate.high), ")");
  }
  return {text, estimate};
}

Table Texts(const Section& section) {
  Table texts;
  for (const std::vector<Cell>& row : section.table) {
    texts.emplace_back();
    for (const Cell& cell : row) texts.back().push_back(cell.text);
  }
  return texts;
}

// Calls `visit(table, row, column, estimate)`. A row is named by its first cell.
template <typename Visit>
void ForEachNumber(const Report& report, const Visit& visit) {
  for (const Section& section : report.sections) {
    for (const std::vector<Cell>& row : section.table) {
      for (size_t i = 0; i < row.size(); ++i) {
        if (std::isnan(row[i].estimate.mean)) continue;
        visit(section.title, row[0].text, section.table[0][i].text, row[i].estimate);
      }
    }
  }
}

}  // namespace

Cell Percent(const Sample& sample, int decimals) {
  Estimate estimate = sample.estimate;
  estimate.low = std::clamp(estimate.low, 0.0, 1.0);
  estimate.high = std::clamp(estimate.high, 0.0, 1.0);
  return Show(estimate, 100, decimals, "%");
}

Cell Number(const Sample& sample, int decimals) { return Show(sample.estimate, 1, decimals, ""); }

Cell Passed(const Sample& sample, double least) {
  const auto passed = std::ranges::count_if(sample.runs, [&](double run) { return run >= least; });
  const int runs = std::ssize(sample.runs);
  return {absl::StrCat(passed, " of ", runs), {static_cast<double>(passed), NAN, NAN, runs}};
}

Cell Median(const Sample& sample) {
  std::vector<double> runs = sample.runs;
  if (runs.empty()) return "none";
  std::ranges::replace_if(runs, [](double run) { return std::isnan(run); }, INFINITY);
  std::ranges::sort(runs);
  const double median = (runs[(runs.size() - 1) / 2] + runs[runs.size() / 2]) / 2;
  const auto missing = std::ranges::count(runs, INFINITY);
  if (std::isinf(median)) return absl::StrCat("none in ", missing, " of ", runs.size(), " runs");
  Cell cell =
      Show({median, runs.front(), runs[runs.size() - missing - 1], int(runs.size())}, 1, 0, "");
  if (missing > 0) absl::StrAppend(&cell.text, "; none in ", missing, " of ", runs.size());
  return cell;
}

std::string Report::Markdown() const {
  std::string page = absl::StrCat("# ", title, "\n\n", text, "\n");
  for (const Section& section : sections) {
    absl::StrAppend(&page, "\n## ", section.title, "\n\n", section.text, "\n");
    Table rows = Texts(section);
    if (!rows.empty()) {
      rows.emplace(rows.begin() + 1, rows[0].size(), "---");
      page += '\n';
    }
    for (const auto& row : rows) absl::StrAppend(&page, "| ", absl::StrJoin(row, " | "), " |\n");
    for (const std::string& figure : section.figures) {
      absl::StrAppend(&page, "\n![", figure, "](", figure, ")\n");
    }
    if (section.commands.empty()) continue;
    absl::StrAppend(&page, "\n```\n", absl::StrJoin(section.commands, "\n"), "\n```\n");
  }
  return page;
}

std::string Report::Csv() const {
  std::string csv = "table,row,column,value,low,high,count\n";
  const auto show = [](double value) { return std::isnan(value) ? "" : absl::StrCat(value); };
  ForEachNumber(*this, [&](const auto& table, const auto& row, const auto& column, Estimate each) {
    absl::StrAppendFormat(&csv, "\"%s\",\"%s\",\"%s\",%s,%s,%s,%d\n", table, row, column,
                          show(each.mean), show(each.low), show(each.high), each.count);
  });
  return csv;
}

void Report::Print(bool json) const {
  if (json) {
    Json out = {{"paper", title}};
    ForEachNumber(
        *this, [&](const auto& table, const auto& row, const auto& column, Estimate each) {
          out["tables"][table][row][column] = {
              {"value", each.mean}, {"low", each.low}, {"high", each.high}, {"count", each.count}};
        });
    return PrintJson(out);
  }
  for (const Section& section : sections) {
    if (section.table.empty()) continue;
    std::cout << section.title << "\n\n";
    PrintTable(Texts(section));
    std::cout << '\n';
  }
}

}  // namespace shoal
