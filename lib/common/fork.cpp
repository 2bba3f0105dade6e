#include "common/fork.hpp"

#include <redlock/error.hpp>

#include <mutex>
#include <set>
#include <system_error>

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

namespace redlock {
namespace {

struct fork_watch {
    std::atomic<unsigned> forks = 0;
    std::mutex mutex;
    std::set<int> descriptors;

    void on_child() {
        ++forks;
        const int dead = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        for (const int descriptor : descriptors) {
            if (::dup3(dead, descriptor, O_CLOEXEC) < 0)
                ::close(descriptor);
        }
        ::close(dead);
        descriptors.clear();
        mutex.unlock();
    }
};

// NOLINTBEGIN(misc-no-recursion): the handlers run later.
fork_watch& watch() {
    // Never destroyed, since a client may itself be a static object.
    static fork_watch* const only = [] {
        if (const int failure =
                ::pthread_atfork([] { watch().mutex.lock(); }, [] { watch().mutex.unlock(); },
                                 [] { watch().on_child(); }))
            throw std::system_error{failure, std::generic_category(), "pthread_atfork"};
        return new fork_watch;
    }();
    return *only;
}
// NOLINTEND(misc-no-recursion)

} // namespace

home_process::home_process() : forks_{&watch().forks}, forks_at_start_{forks_->load()} {}

void home_process::refuse_if_inherited() const {
    if (is_inherited())
        throw error{{.code = errc::forked}};
}

private_descriptor::private_descriptor(int descriptor) : descriptor_{descriptor} {
    const std::scoped_lock guard{watch().mutex};
    watch().descriptors.insert(descriptor_);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only the first call of watch() can throw.
private_descriptor::~private_descriptor() {
    const std::scoped_lock guard{watch().mutex};
    watch().descriptors.erase(descriptor_);
}

} // namespace redlock
