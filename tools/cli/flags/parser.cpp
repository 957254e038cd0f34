#include "tools/cli/flags/parser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

#include "platform/terminal.h"
#include "text/fitting.h"
#include "text/usage_error.h"
#include "text/whole_number.h"

namespace trainmark {
namespace {

using Words = std::vector<std::string>;

/// Fits the help to the terminal, and leaves out CLI11's notes on which options exclude which.
class PlainHelp : public CLI::Formatter {
 public:
  PlainHelp() {
    enable_footer_formatting(false);
    constexpr size_t kWidestNames = 28;
    const size_t names = std::min(kWidestNames, width_ / 2);
    column_width(names);
    right_column_width(width_ - names);
    long_option_alignment_ratio(6.5F / static_cast<float>(names));
  }
  // CLI11 wraps the flags' descriptions, but neither their names nor the examples.
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::istringstream lines(Formatter::make_help(app, std::move(name), mode));
    std::string help;
    for (std::string line; std::getline(lines, line);) help += wrap(line, width_, 8);
    return help;
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_option_text().empty() ? "" : " " + option->get_option_text();
  }

 private:
  size_t width_ = platform::output_columns(stdout);
};

int parse_number(const std::string& text, NumberRange range) {
  if (const std::optional<int> number = whole_number(text, range.min, range.max)) return *number;
  throw UsageError(
      fmt::format("'{}' is not a whole number from {} to {}", text, range.min, range.max));
}

/// CLI11's own conversion would drop a comma, an underscore or an apostrophe, and read 0x10 as 16.
double parse_percent(const std::string& text) {
  std::istringstream stream(text.ends_with('%') ? text.substr(0, text.size() - 1) : text);
  stream.imbue(std::locale::classic());
  double percent = 0;
  if (stream >> percent && stream.eof() && std::isfinite(percent) && percent >= 0) return percent;
  throw UsageError(
      fmt::format("'{}' is not a percentage of 0 or more, written like 5 or 2.5", text));
}

double parse_minutes(const std::string& text) {
  double minutes = 0;
  const char* end = text.data() + text.size();
  const bool is_number = std::from_chars(text.data(), end, minutes).ptr == end;
  const bool in_range = minutes >= 0.01 && minutes <= 10'080;
  if (!is_number || !in_range)
    throw UsageError("it takes minutes from 0.01 to 10080, which is a week, such as 30");
  return minutes;
}

/// Refuses another flag as the value, since CLI11 takes the next flag for a value that is left out.
CLI::Option* add_text_option(CLI::App& command, const std::string& name, std::string& text,
                             const std::string& placeholder, const std::string& help) {
  const auto refuse_flag = [&command, placeholder](const std::string& value) {
    const bool is_flag = value.starts_with('-') && command.get_option_no_throw(value) != nullptr;
    return is_flag ? fmt::format("{} is missing before {}", placeholder, value) : "";
  };
  return command.add_option(name, text, help)->check(refuse_flag)->option_text(placeholder);
}

Words command_names(const CLI::App& app) {
  Words names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return names;
}

/// Returns the words that start the command, such as "trainmark run".
std::string invocation(const CLI::App& command) {
  const CLI::App* program = command.get_parent();
  return (program != nullptr ? program->get_name() + " " : "") + command.get_name();
}

std::string valid_flags(const CLI::App& command) {
  Words flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional() && option->get_group() == command.get_help_ptr()->get_group())
      flags.push_back(option->get_name());
  }
  return fmt::format("`{}` takes {}.", invocation(command), fmt::join(flags, ", "));
}

/// Returns the literal words of a placeholder such as "cpu|gpu|gpu:N".
Words choices_of(const CLI::Option& option) {
  Words choices;
  std::istringstream placeholder(option.get_option_text());
  for (std::string word; std::getline(placeholder, word, '|');) {
    const auto is_capital = [](char letter) { return letter >= 'A' && letter <= 'Z'; };
    if (word != "-" && std::ranges::none_of(word, is_capital)) choices.push_back(word);
  }
  return choices;
}

Words words_that_may_follow(const CLI::App& command, const std::string& previous, bool is_flag) {
  const CLI::Option* flag =
      previous.starts_with('-') ? command.get_option_no_throw(previous) : nullptr;
  if (flag != nullptr && flag->get_expected_min() > 0) return choices_of(*flag);
  Words words;
  for (const CLI::Option* option : command.get_options()) {
    if (!is_flag && option->get_positional()) return choices_of(*option);
    if (is_flag && option->nonpositional()) words.push_back(option->get_name());
  }
  return words;
}

}  // namespace

Flag Flag::excludes(const std::string& other) const { return Flag(option_->excludes(other)); }

Flag Flag::required() const { return Flag(option_->required()); }

Flag Flag::comma_separated() const { return Flag(option_->delimiter(',')); }

Flag Flag::under_heading(const std::string& heading) const { return Flag(option_->group(heading)); }

Flag Flag::on_value(const std::function<void(const std::string&)>& then) const {
  return Flag(option_->each(then));
}

bool Flag::given() const { return option_->count() > 0; }

Flag Flags::add_switch(const std::string& name, bool& on, const std::string& help) {
  return Flag(command_->add_flag(name, on, help));
}

Flag Flags::add_switch(const std::string& name, const std::function<void()>& then,
                       const std::string& help) {
  return Flag(command_->add_flag_callback(name, then, help));
}

Flag Flags::add_number(const std::string& name, int& number, NumberRange range,
                       const std::string& help) {
  return add_value(
      name, [&number, range](const std::string& text) { number = parse_number(text, range); }, "N",
      help);
}

Flag Flags::add_number(const std::string& name, std::optional<int>& number, NumberRange range,
                       const std::string& help) {
  return add_value(
      name, [&number, range](const std::string& text) { number = parse_number(text, range); }, "N",
      help);
}

Flag Flags::add_percent(const std::string& name, double& percent, const std::string& help) {
  return add_value(
      name, [&percent](const std::string& text) { percent = parse_percent(text); }, "PERCENT",
      help);
}

Flag Flags::add_minutes(const std::string& name, double& minutes, const std::string& help) {
  return add_value(
      name, [&minutes](const std::string& text) { minutes = parse_minutes(text); }, "MINUTES",
      help);
}

Flag Flags::add_choice(const std::string& name, const Words& choices,
                       const std::function<void(const std::string&)>& store,
                       const std::string& help) {
  return Flag(command_->add_option_function<std::string>(name, store, help)
                  ->check(CLI::IsMember(choices))
                  ->option_text(fmt::to_string(fmt::join(choices, "|"))));
}

Flag Flags::add_text(const std::string& name, std::string& text, const std::string& placeholder,
                     const std::string& help) {
  const auto refuse_empty = [](const std::string& value) {
    return value.empty() ? "it cannot be empty" : "";
  };
  return Flag(add_text_option(*command_, name, text, placeholder, help)->check(refuse_empty));
}

Flag Flags::add_text_or_empty(const std::string& name, std::string& text,
                              const std::string& placeholder, const std::string& help) {
  return Flag(add_text_option(*command_, name, text, placeholder, help));
}

Flag Flags::add_value(const std::string& name, const std::function<void(const std::string&)>& store,
                      const std::string& placeholder, const std::string& help) {
  const auto store_or_refuse = [name, store](const std::string& text) {
    try {
      store(text);
    } catch (const UsageError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return Flag(command_->add_option_function<std::string>(name, store_or_refuse, help)
                  ->option_text(placeholder));
}

Flag Flags::add_list(const std::string& name, Words& values, const std::string& placeholder,
                     const std::string& help) {
  return Flag(command_->add_option(name, values, help)->option_text(placeholder));
}

Flag Flags::add_positional(const std::string& name, std::string& value, const std::string& help) {
  return Flag(command_->add_option(name, value, help));
}

Flag Flags::add_positional(const std::string& name, Words& values, const std::string& help) {
  return Flag(command_->add_option(name, values, help));
}

bool Flags::given(const std::string& name) const { return command_->count(name) > 0; }

void Flags::set_footer(const std::string& text) { command_->footer(text); }

Parser::Parser(const std::string& program, const std::string& summary)
    : app_(std::make_unique<CLI::App>(summary, program)) {
  app_->formatter(std::make_shared<PlainHelp>());
}

Parser::~Parser() = default;

Flags Parser::flags() { return Flags(app_.get()); }

Flags Parser::add_command(const std::string& name, const std::string& summary) {
  return Flags(app_->add_subcommand(name, summary));
}

void Parser::set_version(const std::string& text) { app_->set_version_flag("--version", text); }

std::optional<std::string> Parser::parse_command(Words arguments,
                                                 const std::string& default_command) {
  if (!arguments.empty() && arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  const std::string first = arguments.empty() ? "" : arguments[0];
  const bool names_command = !arguments.empty() && !first.starts_with('-');
  const bool about_program = first == "--help" || first == "-h" || first == "--version";
  if (const Words names = command_names(*app_);
      names_command && std::ranges::count(names, first) == 0) {
    throw UsageError(fmt::format("there is no command '{}'. The commands are {}.", first,
                                 fmt::join(names, ", ")));
  }
  std::string name = names_command ? first : default_command;
  if (!names_command && !about_program) arguments.insert(arguments.begin(), name);
  app_->require_subcommand(0, 1);
  if (!parse_for(*app_->get_subcommand(name), arguments)) return std::nullopt;
  return name;
}

Words Parser::completions(const Words& before, const std::string& start,
                          const std::string& default_command) const {
  Words words = command_names(*app_);
  if (!before.empty() || start.starts_with('-')) {
    const bool names_command = !before.empty() && std::ranges::count(words, before.front()) > 0;
    words = words_that_may_follow(
        *app_->get_subcommand(names_command ? before.front() : default_command),
        before.empty() ? "" : before.back(), start.starts_with('-'));
  }
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(start); });
  return words;
}

bool Parser::parse(const Words& arguments) { return parse_for(*app_, arguments); }

bool Parser::parse_for(const CLI::App& command, const Words& arguments) {
  try {
    // CLI11 takes a vector of arguments in reverse order.
    app_->parse(Words(arguments.rbegin(), arguments.rend()));
    return true;
  } catch (const CLI::Success& done) {
    app_->exit(done);
    return false;
  } catch (const CLI::ExtrasError& error) {
    for (const std::string& extra : command.remaining()) {
      if (std::ranges::count(command_names(*app_), extra) == 0) continue;
      throw UsageError(
          fmt::format("the command comes first: {} {} [FLAGS].", app_->get_name(), extra));
    }
    throw UsageError(fmt::format("{}. {}", error.what(), valid_flags(command)));
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}. See `{} --help`.", error.what(), invocation(command)));
  }
}

Words utf8_arguments(int argc, char** argv) {
  CLI::App owner_of_the_strings;
  argv = owner_of_the_strings.ensure_utf8(argv);
  return {argv + 1, argv + argc};
}

}  // namespace trainmark
