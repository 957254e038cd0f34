#pragma once

// Every program parses its flags through this interface. CLI11 does the work, but its header takes
// many seconds to compile, so only parser.cpp includes it.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace trainmark {

/// Refers to a flag or positional argument that has been defined, in order to refine it.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  /// Refuses this flag together with `other`, which must be defined already.
  Flag excludes(const std::string& other) const;
  Flag required() const;
  /// Splits each value at its commas.
  Flag comma_separated() const;
  /// Lists the flag under that heading in --help, and leaves it out of the flags that errors list.
  Flag under_heading(const std::string& heading) const;
  /// Calls `then` with the flag's value once that has passed its checks.
  Flag on_value(const std::function<void(const std::string&)>& then) const;
  /// Returns true if the parsed command line has this flag.
  bool given() const;

 private:
  CLI::Option* option_;
};

/// A whole number must lie in this range, both ends included.
struct NumberRange {
  int min = 0, max = 0;
};

/// Defines the flags of one command. --help lists them in the order of their definition. Parsing
/// writes to the variables that are passed here, so they must outlive it.
///
/// A name is "--long", "-s,--long", or for a positional argument a word such as "CASE".
class Flags {
 public:
  explicit Flags(CLI::App* command) : command_(command) {}

  Flag add_switch(const std::string& name, bool& on, const std::string& help);
  Flag add_switch(const std::string& name, const std::function<void()>& then,
                  const std::string& help);
  Flag add_number(const std::string& name, int& number, NumberRange range, const std::string& help);
  Flag add_number(const std::string& name, std::optional<int>& number, NumberRange range,
                  const std::string& help);
  /// Takes a number of 0 or more, such as 2.5 or 5%.
  Flag add_percent(const std::string& name, double& percent, const std::string& help);
  /// Takes a number from 0.01 to a week's, such as 0.5.
  Flag add_minutes(const std::string& name, double& minutes, const std::string& help);
  Flag add_choice(const std::string& name, const std::vector<std::string>& choices,
                  const std::function<void(const std::string&)>& store, const std::string& help);
  /// Refuses an empty value, which is most often a script's unset variable.
  Flag add_text(const std::string& name, std::string& text, const std::string& placeholder,
                const std::string& help);
  Flag add_text_or_empty(const std::string& name, std::string& text, const std::string& placeholder,
                         const std::string& help);
  /// Takes a value of any other kind. If `store` throws UsageError, its message is reported after
  /// the flag's name, so it needs no full stop.
  Flag add_value(const std::string& name, const std::function<void(const std::string&)>& store,
                 const std::string& placeholder, const std::string& help);
  /// Takes one or more values.
  Flag add_list(const std::string& name, std::vector<std::string>& values,
                const std::string& placeholder, const std::string& help);
  Flag add_positional(const std::string& name, std::string& value, const std::string& help);
  Flag add_positional(const std::string& name, std::vector<std::string>& values,
                      const std::string& help);

  /// Returns true if the parsed command line has the flag of that name.
  bool given(const std::string& name) const;
  /// Sets the text that --help prints after the flags.
  void set_footer(const std::string& text);

 private:
  CLI::App* command_;
};

/// Parses the command line of one program. Every refusal is a UsageError.
class Parser {
 public:
  Parser(const std::string& program, const std::string& summary);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  /// Returns the flags of the program itself, as opposed to those of its commands.
  Flags flags();
  Flags add_command(const std::string& name, const std::string& summary);
  /// Adds --version, which prints that text.
  void set_version(const std::string& text);

  /// Parses the arguments of a program that has commands, and returns the command's name. Returns
  /// nothing if it has printed the help or the version instead.
  std::optional<std::string> parse_command(std::vector<std::string> arguments,
                                           const std::string& default_command);
  /// Parses the arguments of a program that has no commands. Returns false if it has printed the
  /// help instead.
  bool parse(const std::vector<std::string>& arguments);

  /// Returns the commands, flags or values that begin with `start`, and may follow the words
  /// `before` on a command line.
  std::vector<std::string> completions(const std::vector<std::string>& before,
                                       const std::string& start,
                                       const std::string& default_command) const;

 private:
  bool parse_for(const CLI::App& command, const std::vector<std::string>& arguments);

  std::unique_ptr<CLI::App> app_;
};

/// Returns the arguments after the program's name, in UTF-8 on Windows too.
std::vector<std::string> utf8_arguments(int argc, char** argv);

}  // namespace trainmark
