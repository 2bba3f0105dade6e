// Preloaded into a process, this sends its loopback connections to other ports. Sentinels and
// cluster nodes hand out their own addresses, so nothing else can put a proxy on each route.
// REDLOCK_ROUTES names a file with a line "PORT OTHER-PORT" for each.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int connect(int socket, const ::sockaddr* address, ::socklen_t size) {
    const char* file =
        std::getenv("REDLOCK_ROUTES"); // NOLINT(concurrency-mt-unsafe): nobody sets it.
    if (file == nullptr || address->sa_family != AF_INET)
        return static_cast<int>(::syscall(SYS_connect, socket, address, size));
    ::sockaddr_in routed{};
    std::memcpy(&routed, address, sizeof routed);
    const std::uint16_t wanted = ntohs(routed.sin_port);
    std::ifstream routes{file};
    for (std::uint16_t from = 0, to = 0; routes >> from >> to;) {
        if (from == wanted)
            routed.sin_port = htons(to);
    }
    return static_cast<int>(::syscall(SYS_connect, socket, &routed, sizeof routed));
}
