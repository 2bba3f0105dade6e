#pragma once

#include <redlock/client.hpp>
#include <redlock/error.hpp>
#include <redlock/lease.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>
#include <redlock/with_report.hpp>
