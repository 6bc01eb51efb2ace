#include "client/cli/command.h"

#include <map>
#include <string>

namespace plume {

Action Command::DefineAll(CLI::App& program) {
  std::map<std::string, const Command*> commands;
  for (const Command* each = latest_; each != nullptr; each = each->earlier_)
    commands[each->name_] = each;
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, command] : commands) {
    CLI::App* flags = program.add_subcommand(name, command->help_);
    actions[flags] = command->define_(*flags);
  }
  program.require_subcommand(1);
  return [&program, actions] { return actions.at(program.get_subcommands().front())(); };
}

}  // namespace plume
