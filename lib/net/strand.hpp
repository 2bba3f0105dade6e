#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/strand.hpp>

namespace redlock::net {

namespace asio = boost::asio;

/// One for each client. Its engine, sockets and timer are touched nowhere else.
using strand = asio::strand<asio::any_io_executor>;

} // namespace redlock::net
