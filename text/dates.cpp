#include "text/dates.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace trainmark {
namespace {

namespace chrono = std::chrono;

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

// Says whether the text begins with this form, in which 9 stands for any digit. GCC 12 has
// <chrono>'s calendar but not its `parse`, so the digits are picked out here.
bool has_form(std::string_view text, std::string_view form) {
  if (text.size() < form.size()) return false;
  for (size_t i = 0; i < form.size(); ++i) {
    if (form[i] == '9' ? !is_digit(text[i]) : text[i] != form[i]) return false;
  }
  return true;
}

int number_at(std::string_view text, size_t start, size_t digits) {
  return std::stoi(std::string(text.substr(start, digits)));
}

// Reads "Z", "+01:00" or "-0500". No zone at all means UTC.
std::optional<chrono::minutes> parse_utc_offset(std::string_view zone) {
  if (zone.empty() || zone == "Z") return chrono::minutes(0);
  const std::string_view digits = zone.substr(1);
  const std::string_view form = digits.size() == 5 ? "99:99" : "9999";
  if (digits.size() != form.size() || !has_form(digits, form)) return std::nullopt;
  if (zone[0] != '+' && zone[0] != '-') return std::nullopt;
  const chrono::minutes offset = chrono::hours(number_at(digits, 0, 2)) +
                                 chrono::minutes(number_at(digits, digits.size() - 2, 2));
  return zone[0] == '+' ? offset : -offset;
}

// Reads "09:30:00.123+01:00" as the time since midnight UTC.
std::optional<chrono::milliseconds> parse_time_of_day(std::string_view text) {
  using namespace std::chrono_literals;
  if (!has_form(text, "99:99:99")) return std::nullopt;
  const chrono::hours hour(number_at(text, 0, 2));
  const chrono::minutes minute(number_at(text, 3, 2));
  const chrono::seconds second(number_at(text, 6, 2));
  if (hour > 23h || minute > 59min || second > 60s) return std::nullopt;
  text.remove_prefix(8);
  chrono::milliseconds fraction(0);
  if (has_form(text, ".9")) {
    const size_t end = std::min(text.find_first_not_of("0123456789", 1), text.size());
    fraction = chrono::milliseconds(number_at(std::string(text.substr(1, end - 1)) + "00", 0, 3));
    text.remove_prefix(end);
  }
  const std::optional<chrono::minutes> offset = parse_utc_offset(text);
  return offset ? std::optional(hour + minute + second + fraction - *offset) : std::nullopt;
}

}  // namespace

std::optional<Time> parse_date(std::string_view text) {
  if (!has_form(text, "9999-99-99")) return std::nullopt;
  const auto day =
      chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2);
  if (!day.ok()) return std::nullopt;
  const Time midnight = chrono::sys_days(day);
  if (text.size() == 10) return midnight;
  if (text[10] != 'T' && text[10] != ' ') return std::nullopt;
  const auto time = parse_time_of_day(text.substr(11));
  return time ? std::optional(midnight + *time) : std::nullopt;
}

std::string format_date(Time time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day day(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(day.year()),
                     static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

std::string current_date() {
  return format_date(chrono::floor<Time::duration>(chrono::system_clock::now()));
}

Time modification_time(const std::filesystem::path& file) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(file, error);
  if (error) return chrono::floor<chrono::seconds>(chrono::system_clock::now());
  return chrono::floor<chrono::seconds>(chrono::file_clock::to_sys(written));
}

std::string short_date(std::string_view date) {
  const std::optional<Time> time = parse_date(date);
  return time ? format_date(*time).substr(0, 16).replace(10, 1, " ") : std::string(date);
}

}  // namespace trainmark
