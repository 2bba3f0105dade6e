# Writes the Lua files in SCRIPTS to the header OUTPUT. Comments and indentation are left out,
# because a server hashes the whole text at every call.
set(header "#pragma once\n\n#include <string_view>\n\nnamespace redlock::wire::scripts {\n")
foreach(script IN LISTS SCRIPTS)
  get_filename_component(name "${script}" NAME_WE)
  file(READ "${script}" text)
  string(REGEX REPLACE "\n *--[^\n]*" "" text "\n${text}")
  string(REGEX REPLACE "\n[ \n]*" "\n" text "${text}")
  string(STRIP "${text}" text)
  string(APPEND header "inline constexpr std::string_view ${name} = R\"lua(${text})lua\";\n")
endforeach()
file(WRITE "${OUTPUT}" "${header}} // namespace redlock::wire::scripts\n")
