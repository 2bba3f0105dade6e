#pragma once

#include <redlock/blocking_client.hpp>
#include <redlock/client.hpp>
#include <redlock/election.hpp>
#include <redlock/error.hpp>
#include <redlock/history.hpp>
#include <redlock/lease.hpp>
#include <redlock/mutex.hpp>
#include <redlock/name_list.hpp>
#include <redlock/name_view.hpp>
#include <redlock/options.hpp>
#include <redlock/report.hpp>
#include <redlock/schedule.hpp>
#include <redlock/scheduled_job.hpp>
#include <redlock/statistics.hpp>
#include <redlock/task_label.hpp>
#include <redlock/with_report.hpp>
