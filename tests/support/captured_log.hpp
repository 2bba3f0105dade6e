#pragma once

#include <spdlog/logger.h>
#include <spdlog/sinks/ringbuffer_sink.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>

namespace redlock::support {

/// A logger that keeps its last thousand lines.
struct captured_log {
    captured_log() { logger->set_pattern("%v"); }

    [[nodiscard]] std::ptrdiff_t log_lines_with(std::string_view text) const {
        return std::ranges::count_if(log->last_formatted(), [&](const std::string& line) {
            return line.find(text) != std::string::npos;
        });
    }

    std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> log =
        std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(1000);
    std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>("test", log);
};

} // namespace redlock::support
