#pragma once

// Each returns the exit status, or throws `redlock::error`.

#include "cli/arguments.hpp"

namespace redlock::cli {

int run(const arguments& given);
int cron(const arguments& given);
int status(const arguments& given);
int list(const arguments& given);
int watch(const arguments& given);
int history(const arguments& given);
int break_lock(const arguments& given);
int doctor(const arguments& given);

} // namespace redlock::cli
