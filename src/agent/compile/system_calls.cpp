#include "agent/compile/system_calls.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstring>

#include "base/error.hpp"

namespace wheelgrid {
namespace {

using Kind = Access::Kind;
using Arguments = std::array<std::uint64_t, 6>;

#if defined(__x86_64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
Arguments arguments_in(const user_regs_struct& r) {
  return {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9};
}
#else
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
Arguments arguments_in(const user_regs_struct& r) {
  return {r.regs[0], r.regs[1], r.regs[2], r.regs[3], r.regs[4], r.regs[5]};
}
#endif

constexpr int none = -1;

/// One file of a call. The last three members say which of its arguments hold what.
struct FileCall {
  long number;
  Kind kind;
  int folder = none;
  int path = none;
  int flags = none;  // Those of open for Kind::read, and AT_SYMLINK_NOFOLLOW for Kind::look.
};

// From 424 on, calls have the same numbers on every architecture, and old headers lack them.
constexpr std::uint32_t first_new_call = 424;
constexpr long faccessat2_call = 439;
/// pidfd_send_signal, pidfd_open, clone3, close_range, epoll_pwait2, futex_waitv, map_shadow_stack,
/// three more for futexes, and mseal.
constexpr std::array<std::uint32_t, 11> harmless_new_calls = {424, 434, 435, 436, 441, 449,
                                                              453, 454, 455, 456, 462};

/// A call with two files has two rows.
const std::vector<FileCall>& file_calls() {
  using enum Access::Kind;
  static const std::vector<FileCall> calls = {
      {SYS_openat, read, 0, 1, 2},
      {SYS_newfstatat, look, 0, 1, 3},
      {SYS_readlinkat, look_at_link, 0, 1},
#if defined(__x86_64__)
      {SYS_readlink, look_at_link, none, 0},
      {SYS_lstat, look_at_link, none, 0},
      {SYS_open, read, none, 0, 1},
      {SYS_stat, look, none, 0},
      {SYS_access, look, none, 0},
      {SYS_getdents, list, 0},
      {SYS_creat, create, none, 0},
      {SYS_unlink, remove, none, 0},
      {SYS_rmdir, remove, none, 0},
      {SYS_rename, remove, none, 0},
      {SYS_rename, create, none, 1},
      {SYS_mkdir, change, none, 0},
      {SYS_mknod, change, none, 0},
      {SYS_link, read, none, 0},
      {SYS_link, change, none, 1},
      {SYS_symlink, change, none, 1},
      {SYS_chmod, change, none, 0},
#endif
      {SYS_statx, look, 0, 1, 2},
      {SYS_faccessat, look, 0, 1},
      {faccessat2_call, look, 0, 1, 3},
      {SYS_statfs, look, none, 0},
      {SYS_chdir, look, none, 0},
      {SYS_execve, run, none, 0},
      {SYS_execveat, run, 0, 1},
      {SYS_getdents64, list, 0},
      {SYS_unlinkat, remove, 0, 1},
      {SYS_renameat, remove, 0, 1},
      {SYS_renameat, create, 2, 3},
      {SYS_renameat2, remove, 0, 1},
      {SYS_renameat2, create, 2, 3},
      {SYS_truncate, update, none, 0},
      {SYS_mkdirat, change, 0, 1},
      {SYS_mknodat, change, 0, 1},
      {SYS_linkat, read, 0, 1},
      {SYS_linkat, change, 2, 3},
      {SYS_symlinkat, change, 1, 2},
      {SYS_fchmodat, change, 0, 1},
      {SYS_connect, read, none, 1},
      {SYS_getxattr, unknown},
      {SYS_lgetxattr, unknown},
      {SYS_open_by_handle_at, unknown},
      {SYS_mount, unknown},
      {SYS_chroot, unknown},
      {SYS_pivot_root, unknown},
      {SYS_setns, unknown},
  };
  return calls;
}

/// What the filter tells the watcher of a call that has no row.
constexpr std::uint32_t no_row = 0xffff;

std::string text_at(pid_t process, std::uint64_t address) {
  std::string text(512, '\0');
  const iovec ours{text.data(), text.size()};
  const iovec theirs{std::bit_cast<void*>(address), text.size()};
  const ssize_t count = ::process_vm_readv(process, &ours, 1, &theirs, 1, 0);
  if (const std::size_t end = text.find('\0'); count > 0 && end < static_cast<std::size_t>(count))
    return text.erase(end);
  // That is much quicker, but some containers forbid it, and it stops at the end of what is mapped.
  text.clear();
  // Whole words, which never reach into the next page.
  for (std::uint64_t at = address & ~std::uint64_t{7}; text.size() < PATH_MAX; at += 8) {
    errno = 0;
    const long word = ::ptrace(PTRACE_PEEKDATA, process, at, nullptr);
    if (errno != 0) throw os_error("read a path", errno);
    std::array<char, 8> letters{};
    std::memcpy(letters.data(), &word, letters.size());
    for (std::size_t index = at < address ? address - at : 0; index < letters.size(); ++index) {
      if (letters.at(index) == '\0') return text;
      text += letters.at(index);
    }
  }
  return text;
}

std::string path_of_descriptor(pid_t process, int descriptor) {
  return fs::read_symlink("/proc/" + std::to_string(process) +
                          (descriptor == AT_FDCWD ? "/cwd" : "/fd/" + std::to_string(descriptor)));
}

Kind kind_with_flags(Kind kind, std::uint64_t flags) {
  const auto has = [&](std::uint64_t bits) { return (flags & bits) == bits; };
  if (kind == Kind::look) return has(AT_SYMLINK_NOFOLLOW) ? Kind::look_at_link : kind;
  // A file with no name can get one only through linkat.
  if (has(O_TMPFILE)) return Kind::look;
  if (has(O_TRUNC) || has(O_CREAT | O_EXCL)) return Kind::create;
  return (flags & (O_WRONLY | O_RDWR | O_CREAT)) != 0 ? Kind::update : Kind::read;
}

/// The C library asks for the socket of nscd, which is no danger while it is not there.
Access access_of_connect(pid_t process, std::uint64_t address) {
  const bool is_local = text_at(process, address) == std::string(1, char{AF_UNIX});
  const std::string path = is_local ? text_at(process, address + sizeof(sa_family_t)) : "";
  return path.starts_with('/') ? Access{Kind::read, path}
                               : Access{Kind::unknown, "it uses the network"};
}

Access access_of(const FileCall& call, pid_t process, const Arguments& arguments) {
  const auto argument = [&](int index) { return arguments.at(static_cast<std::size_t>(index)); };
  if (call.kind == Kind::unknown)
    return {Kind::unknown, "it makes the system call " + std::to_string(call.number)};
  if (call.number == SYS_connect) return access_of_connect(process, argument(call.path));
  const int folder = call.folder == none ? AT_FDCWD : static_cast<int>(argument(call.folder));
  if (call.path == none) return {call.kind, path_of_descriptor(process, folder)};
  Access access{call.flags == none ? call.kind : kind_with_flags(call.kind, argument(call.flags)),
                argument(call.path) == 0 ? "" : text_at(process, argument(call.path))};
  if (!access.path.empty() && access.path[0] != '/')
    access.folder = path_of_descriptor(process, folder);
  return access;
}

}  // namespace

std::vector<sock_filter> filter_for_file_calls() {
  std::vector<sock_filter> filter;
  const auto add = [&](std::uint16_t code, std::uint32_t value, std::uint8_t skip_if_true = 0,
                       std::uint8_t skip_if_false = 0) {
    filter.push_back({code, skip_if_true, skip_if_false, value});
  };
  const auto answer_if = [&](std::uint16_t comparison, std::uint32_t number, std::uint32_t answer) {
    add(BPF_JMP | comparison, number, 0, 1);
    add(BPF_RET, answer);
  };
  add(BPF_LD | BPF_ABS, offsetof(seccomp_data, arch));
  add(BPF_JMP | BPF_JEQ, own_architecture, 1, 0);
  add(BPF_RET, SECCOMP_RET_TRACE | no_row);
  add(BPF_LD | BPF_ABS, offsetof(seccomp_data, nr));
  std::uint32_t row = 0;
  for (const FileCall& call : file_calls())
    answer_if(BPF_JEQ, static_cast<std::uint32_t>(call.number), SECCOMP_RET_TRACE | row++);
  for (const std::uint32_t number : harmless_new_calls)
    answer_if(BPF_JEQ, number, SECCOMP_RET_ALLOW);
  answer_if(BPF_JGE, first_new_call, SECCOMP_RET_TRACE | no_row);
  add(BPF_RET, SECCOMP_RET_ALLOW);
  return filter;
}

std::vector<Access> accesses_of_call(pid_t process) {
  unsigned long first = no_row;
  user_regs_struct registers{};
  iovec place{&registers, sizeof registers};
  if (::ptrace(PTRACE_GETEVENTMSG, process, nullptr, &first) != 0 ||
      ::ptrace(PTRACE_GETREGSET, process, NT_PRSTATUS, &place) != 0)
    throw os_error("read a call", errno);
  const std::vector<FileCall>& calls = file_calls();
  if (first >= calls.size()) return {{Kind::unknown, "it makes a system call that is not known"}};
  std::vector<Access> accesses;
  for (std::size_t row = first; row < calls.size() && calls[row].number == calls[first].number;
       ++row) {
    Access access = access_of(calls[row], process, arguments_in(registers));
    // With no path, it asks about a file that it has opened already.
    if (!access.path.empty()) accesses.push_back(std::move(access));
  }
  return accesses;
}

std::vector<Access> accesses_of_exec(pid_t process) {
  std::vector<Access> accesses;
  for (const std::string& line :
       tokens(read_file("/proc/" + std::to_string(process) + "/maps"), "\n")) {
    if (const std::size_t at = line.find('/'); at != std::string::npos)
      accesses.push_back({Kind::read, line.substr(at)});
  }
  return accesses;
}

}  // namespace wheelgrid
