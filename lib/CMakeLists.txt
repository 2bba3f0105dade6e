file(GLOB scripts CONFIGURE_DEPENDS wire/scripts/*.lua)
file(GLOB script_parts CONFIGURE_DEPENDS wire/scripts/parts/*.lua)
set(scripts_header "${CMAKE_CURRENT_BINARY_DIR}/wire/scripts.hpp")
add_custom_command(
  OUTPUT "${scripts_header}"
  COMMAND "${CMAKE_COMMAND}" "-DSCRIPTS=${scripts}" "-DOUTPUT=${scripts_header}"
          -P "${CMAKE_CURRENT_SOURCE_DIR}/wire/embed_scripts.cmake"
  DEPENDS ${scripts} ${script_parts} wire/embed_scripts.cmake
  VERBATIM)

add_library(redlock
  "${scripts_header}"
  common/error.cpp
  common/fork.cpp
  common/owner.cpp
  common/refusal.cpp
  common/report.cpp
  wire/commands.cpp
  wire/export_text.cpp
  wire/grant_notice.cpp
  wire/journal.cpp
  wire/keys.cpp
  wire/lock_value.cpp
  wire/probe.cpp
  wire/recall.cpp
  wire/replies.cpp
  wire/reply_reader.cpp
  wire/testimony.cpp
  core/base/settings.cpp
  core/nodes/agreement.cpp
  core/nodes/batch.cpp
  core/nodes/confirmation.cpp
  core/nodes/diagnosis.cpp
  core/nodes/directory.cpp
  core/nodes/fault.cpp
  core/nodes/handshake.cpp
  core/nodes/node.cpp
  core/nodes/node_replies.cpp
  core/nodes/node_set.cpp
  core/nodes/node_status.cpp
  core/nodes/pipeline.cpp
  core/nodes/places.cpp
  core/nodes/prober.cpp
  core/nodes/restart_guard.cpp
  core/nodes/subscriber.cpp
  core/nodes/terms_view.cpp
  core/nodes/topology.cpp
  core/nodes/witness.cpp
  core/locks/acquire_request.cpp
  core/locks/acquisition.cpp
  core/locks/holding.cpp
  core/locks/lease_transfer.cpp
  core/locks/line.cpp
  core/locks/listing.cpp
  core/locks/lock_call.cpp
  core/locks/lock_table.cpp
  core/locks/multi_lock.cpp
  core/locks/operation.cpp
  core/locks/queries.cpp
  core/locks/queue_place.cpp
  core/locks/refused_try.cpp
  core/locks/scheduler.cpp
  core/locks/semaphore.cpp
  core/locks/tenure.cpp
  core/records/history.cpp
  core/records/job.cpp
  core/records/repair.cpp
  core/records/run_wait.cpp
  core/records/survey.cpp
  core/records/tick_judge.cpp
  core/engine.cpp
  net/connection.cpp
  net/driver.cpp
  net/locator.cpp
  net/system.cpp
  net/tls.cpp
  client/address.cpp
  client/client.cpp
  client/guarded_run.cpp
  client/lease.cpp
  client/node_list.cpp
  client/submit.cpp
  client/with_lock.cpp
  recipes/blocking_client.cpp
  recipes/cron_expression.cpp
  recipes/cron_field.cpp
  recipes/mutex.cpp
  recipes/schedule.cpp
  recipes/scheduled_job.cpp
  recipes/shared_loop.cpp)
add_library(redlock::redlock ALIAS redlock)

set_target_properties(redlock PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  POSITION_INDEPENDENT_CODE ON)
target_compile_features(redlock PUBLIC cxx_std_20)
target_compile_options(redlock PRIVATE -fno-semantic-interposition)
target_include_directories(redlock
  PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(redlock
  PUBLIC Boost::headers Threads::Threads spdlog::spdlog
  PRIVATE Boost::url OpenSSL::SSL PkgConfig::redlock_hiredis
          "$<BUILD_INTERFACE:${CCTZ_LIBRARY}>$<INSTALL_INTERFACE:cctz>")
