#include "clients/viewer/export.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "proto/recording_columns.h"

namespace shoal {
namespace {

constexpr double kFrameS = 0.1;

// After a comma. NaN leaves the cell empty, and "-inf" would read as a formula.
void AppendCell(float value, std::string& line) {
  char cell[32] = {','};
  const char* end =
      std::isnan(value) ? cell + 1 : std::to_chars(cell + 1, std::end(cell), value).ptr;
  std::isinf(value) ? line.append("," + CsvText({cell + 1, end})) : line.append(cell, end - cell);
}

struct StepColumns {
  std::vector<const RowLayout::Array*> arrays;
  std::string header = "id,step,team,agent,driver";
};

absl::StatusOr<StepColumns> ColumnsOf(const Trajectory& episode,
                                      const std::vector<std::string>& fields) {
  const Spec& spec = episode.spec();
  const RowLayout& layout = episode.layout();
  StepColumns columns{{&layout.action(), &layout.reward(), &layout.reward_components()}};
  const auto add = [&](const auto&... words) {
    absl::StrAppend(&columns.header, ",", CsvText(absl::StrCat(words...)));
  };
  for (const ActionPart& part : spec.actions) add("action.", part.name);
  add("reward");
  for (const std::string& name : spec.reward_components) add("reward.", name);
  for (const std::string& name : fields) {
    ABSL_ASSIGN_OR_RETURN(const int index, spec.FieldIndex(name));
    columns.arrays.push_back(&layout.field(index));
    for (const Feature& feature : spec.fields[index].features) {
      for (int i = 0; i < feature.size(); ++i) {
        add(spec.fields[index].name, ".", feature.name,
            feature.shape.empty() ? "" : absl::StrCat("[", i, "]"));
      }
    }
  }
  return columns;
}

// The cells team, agent and driver, for each agent.
std::vector<std::string> AgentCells(const Trajectory& episode) {
  const Spec& spec = episode.spec();
  std::vector<std::string> drivers(spec.agents());
  for (const auto& [name, driver] : episode.drivers()) {
    const Seat seat = spec.ParseSeat(name).value_or(Seat());
    for (const int agent : seat.agents) drivers[agent] = driver;
  }
  std::vector<std::string> cells;
  for (const Team& team : spec.teams) {
    for (int i = 0; i < team.agents; ++i) {
      cells.push_back(
          absl::StrCat(CsvText(team.name), ",", i, ",", CsvText(drivers[cells.size()])));
    }
  }
  return cells;
}

absl::Status WriteSteps(Trajectory& episode, const StepColumns& columns, std::ostream& out) {
  const EpisodeRecord& record = episode.record();
  Drivers drivers;
  std::vector<std::string> agents;
  std::string lines;
  for (int step = record.first_step; step <= record.steps && out; ++step) {
    ABSL_RETURN_IF_ERROR(episode.Seek(step));
    if (agents.empty() || drivers != episode.drivers()) {
      drivers = episode.drivers();
      agents = AgentCells(episode);
    }
    lines.clear();
    for (int agent = 0; agent < std::ssize(agents); ++agent) {
      absl::StrAppend(&lines, record.id, ",", step, ",", agents[agent]);
      for (const RowLayout::Array* array : columns.arrays) {
        // No step led to the first row.
        const bool absent = step == record.first_step && array < &episode.layout().metrics();
        for (const float value : array->Of(episode.row(), agent))
          AppendCell(absent ? NAN : value, lines);
      }
      lines += '\n';
    }
    out << lines;
  }
  return absl::OkStatus();
}

}  // namespace

std::string CsvText(std::string_view text) {
  std::string safe;
  bool starts_cell = true;  // Some spreadsheets split at these separators, quotes or no quotes.
  for (const char letter : text) {
    if (starts_cell && std::string_view("=+-@").find(letter) != std::string_view::npos)
      safe += '\'';
    safe += letter;
    if (letter != ' ' && letter != '"') {
      starts_cell = std::string_view(",;\t\r\n").find(letter) != std::string_view::npos;
    }
  }
  if (safe.find_first_of(",;\t\r\n\"") == std::string::npos) return safe;
  return absl::StrCat("\"", absl::StrReplaceAll(safe, {{"\"", "\"\""}}), "\"");
}

absl::Status WriteEpisodesCsv(Recording& recording, std::optional<int64_t> id, std::ostream& out) {
  // The metrics are those of all the scenarios in the file.
  std::vector<std::string> metrics;
  ABSL_RETURN_IF_ERROR(recording.ForEach(id, [&](const Trajectory& episode) {
    for (const Metric& metric : episode.spec().metrics) {
      const std::string column = MetricColumn(metric.name);
      if (!column.empty() && std::ranges::count(metrics, column) == 0) metrics.push_back(column);
    }
    return absl::OkStatus();
  }));
  std::string select = "SELECT changed_hands";
  out << "id,scenario,preset,arena,world,seed,episode,first_step,steps,outcome,drivers,changed_"
         "hands";
  for (const std::string& metric : metrics) {
    absl::StrAppend(&select, ", ", SqlName(metric));
    out << ',' << CsvText(metric);
  }
  out << '\n';
  select += " FROM episodes WHERE id = ?";
  return recording.ForEach(id, [&](const Trajectory& episode) {
    const EpisodeRecord& record = episode.record();
    return recording.database().Run(select, {record.id}, [&](const Database::Row& row) {
      std::string line = absl::StrJoin(
          std::tuple(record.id, CsvText(record.scenario), CsvText(episode.spec().preset),
                     CsvText(record.arena), record.world, record.seed, record.episode,
                     record.first_step, record.steps, CsvText(record.outcome),
                     CsvText(ShowDrivers(record.drivers)), row.Integer(0)),
          ",");
      for (int i = 1; i <= std::ssize(metrics); ++i)
        AppendCell(static_cast<float>(row.Real(i)), line);
      out << line << '\n';
      return absl::OkStatus();
    });
  });
}

absl::Status WriteStepsCsv(Recording& recording, std::optional<int64_t> id,
                           const std::vector<std::string>& fields, std::ostream& out) {
  std::string header;
  return recording.ForEach(id, [&](Trajectory episode) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(const StepColumns columns, ColumnsOf(episode, fields));
    if (header.empty()) {
      header = columns.header;
      out << header << '\n';
    }
    if (columns.header != header) {
      return Invalid("episode %d has other columns than those before it; choose one with --episode",
                     episode.record().id);
    }
    return WriteSteps(episode, columns, out);
  });
}

absl::StatusOr<Film> Film::Load(Trajectory trajectory) {
  Film film(std::move(trajectory));
  Trajectory& episode = film.trajectory_;
  for (int step = episode.record().first_step; step <= episode.record().steps; ++step) {
    ABSL_RETURN_IF_ERROR(episode.Seek(step));
    ABSL_ASSIGN_OR_RETURN(const Scene* scene, episode.ReadScene());
    film.history_.Add(step, *scene, episode.spec(),
                      episode.layout().metrics().Of(episode.row(), 0));
  }
  return film;
}

absl::StatusOr<svg::Figure> Film::Draw(int step) {
  ABSL_RETURN_IF_ERROR(trajectory_.Seek(step));
  ABSL_ASSIGN_OR_RETURN(const Scene* scene, trajectory_.ReadScene());
  const Spec& spec = trajectory_.spec();
  return DrawScene(*scene, history_, step, spec,
                   {spec.scenario, absl::StrCat("step ", step, " of ", trajectory_.record().steps,
                                                ", ", ShowDrivers(trajectory_.drivers()))});
}

absl::StatusOr<svg::Figure> Film::Animate(int frames) {
  const EpisodeRecord& record = trajectory_.record();
  const int64_t steps = record.steps - record.first_step;
  const int64_t gaps = std::max<int64_t>(1, std::min<int64_t>(steps, frames - 1));
  std::vector<svg::Figure> figures;
  for (int64_t i = 0; i <= gaps; ++i) {
    ABSL_ASSIGN_OR_RETURN(figures.emplace_back(), Draw(record.first_step + i * steps / gaps));
  }
  return svg::Animation(figures, kFrameS);
}

}  // namespace shoal
