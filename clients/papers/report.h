// What `shoal reproduce` writes: tables and figures, each with the commands behind it.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "clients/cpp/statistics.h"

namespace shoal {

// A figure of several runs, or of one controller's episodes.
struct Sample {
  Estimate estimate = {NAN, NAN, NAN, 0};
  std::vector<double> runs;  // Each one's own. NaN where a run has none.
};

// Text for a reader, and the number in it if it is one of ours.
struct Cell {
  Cell(const char* words) : text(words) {}
  Cell(std::string words, Estimate number = {NAN, NAN, NAN, 0})
      : text(std::move(words)), estimate(number) {}

  std::string text;
  Estimate estimate = {NAN, NAN, NAN, 0};
};

// "99.7% (99.1 to 99.9)". The interval stops at 0 and 100%.
Cell Percent(const Sample& sample, int decimals = 1);
// "4,076 (4,031 to 4,121)"
Cell Number(const Sample& sample, int decimals = 0);
// "7 of 10": the runs whose figure is at least `least`.
Cell Passed(const Sample& sample, double least);
// "936 (832 to 1,040)", with the range. A run that has no figure counts as the greatest.
Cell Median(const Sample& sample);

struct Section {
  std::string title;
  std::string text;
  std::vector<std::vector<Cell>> table;  // The first row is the heading. It may have none.
  std::vector<std::string> figures;      // Paths.
  std::vector<std::string> commands;
};

struct Report {
  std::string title;
  std::string text;
  std::vector<Section> sections;

  std::string Markdown() const;
  // A line for each of our numbers.
  std::string Csv() const;
  void Print(bool json) const;
};

}  // namespace shoal
