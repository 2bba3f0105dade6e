#include "support/process.hpp"

#include <array>
#include <csignal>
#include <utility>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace redlock::support {

process::process(const std::vector<std::string>& command, output mode) {
    std::vector<std::string> words = command;
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);

    std::array<int, 2> pipe{};
    checked(::pipe2(pipe.data(), O_CLOEXEC), "pipe2");
    output_.reset(::fdopen(pipe[0], "r"));
    const ::pid_t parent = ::getpid();
    id_ = checked(::fork(), "fork");
    if (id_ == 0) {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (mode == output::captured)
            ::dup2(pipe[1], STDOUT_FILENO);
        ::close_range(3, ~0U, 0); // Asio's sockets are inheritable.
        if (::getppid() == parent)
            ::execvp(arguments.front(), arguments.data());
        std::perror(arguments.front());
        ::_exit(127);
    }
    ::close(pipe[1]);
}

process::~process() {
    signal(SIGKILL);
    if (id_ != 0)
        ::waitpid(id_, nullptr, 0);
}

void process::signal(int number) const noexcept {
    if (id_ != 0)
        ::kill(id_, number);
}

void process::closer::operator()(std::FILE* file) const noexcept {
    static_cast<void>(std::fclose(file));
}

void process::freeze() const {
    signal(SIGSTOP);
    ::siginfo_t stopped{};
    checked(::waitid(P_PID, static_cast<::id_t>(id_), &stopped, WSTOPPED | WEXITED | WNOWAIT),
            "waitid");
}

void process::thaw() const {
    signal(SIGCONT);
}

std::optional<std::string> process::read_line() {
    std::string line;
    for (int next = std::fgetc(output_.get()); next != '\n'; next = std::fgetc(output_.get())) {
        if (next == EOF)
            return std::nullopt;
        line += static_cast<char>(next);
    }
    return line;
}

int process::wait() {
    int status = 0;
    checked(::waitpid(std::exchange(id_, 0), &status, 0), "waitpid");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

} // namespace redlock::support
