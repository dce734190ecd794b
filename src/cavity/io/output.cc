#include "cavity/io/output.h"

#include <fcntl.h>
#include <fmt/compile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/io/drafts.h"
#include "cavity/io/input.h"

namespace cavity {

namespace {

/// Such a name stands for a stream that is already open, even where that leads to a regular file.
bool names_an_open_stream(std::string_view path) {
    return path == "/dev/stderr" || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

std::filesystem::path behind_links(std::filesystem::path path) {
    for (std::error_code error; is_symlink(path, error);) path = path.parent_path() / read_symlink(path);
    return path;
}

void discard_draft(const std::string& path) {
    if (path.empty()) return;
    unlink(path.c_str());
    forget_draft(path.c_str());
}

}  // namespace

Output::Output(const std::string& path) : path_(path) {
    const int descriptor = open_destination();
    if (descriptor < 0) fail_with_errno();
    file_ = gzdopen(descriptor, is_gzip_path(path) ? "wb1" : "wbT");  // 1: the fastest; T: none.
    if (file_ != nullptr) return;
    discard_draft(draft_path_);
    throw std::bad_alloc();
}

Output::~Output() {
    if (file_ != nullptr) gzclose(file_);
    discard_draft(draft_path_);
}

int Output::open_destination() {
    if (path_ == "-" || path_ == "/dev/stdout") return dup(STDOUT_FILENO);
    struct stat old{};
    const bool exists = stat(path_.c_str(), &old) == 0;
    if (exists ? access(path_.c_str(), W_OK) != 0 : errno != ENOENT || path_.empty()) return -1;
    if (names_an_open_stream(path_) || (exists && !S_ISREG(old.st_mode))) {
        return open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    }
    const std::filesystem::path target = behind_links(path_);
    final_path_ = target;
    for (size_t attempt = 0;; ++attempt) {
        draft_path_ = target.parent_path() / fmt::format(".cavity-{}-{}.part", getpid(), attempt);
        remember_draft(draft_path_.c_str());
        const int descriptor = open(draft_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor < 0) forget_draft(draft_path_.c_str());
        if (descriptor >= 0 && exists) fchmod(descriptor, old.st_mode & 0777);
        if (descriptor >= 0 || errno != EEXIST) return descriptor;
    }
}

void Output::fail_with_errno() const {
    fail("cannot write {}: {}", path_ == "-" ? "to standard output" : path_, std::strerror(errno));
}

Output& Output::write_shortest(std::floating_point auto number) {
    if (room() < kLongestNumber) drain();
    next_ = fmt::format_to(next_, FMT_COMPILE("{}"), number);  // Up to twice as fast as std::to_chars.
    return *this;
}

Output& Output::operator<<(float number) {
    return write_shortest(number);
}

Output& Output::operator<<(double number) {
    return write_shortest(number);
}

Output& Output::operator<<(const Rounded& number) {
    std::array<char, kLongestNumber> text;
    char* const first = text.data();
    const std::string_view digits(
        first, std::to_chars(first, first + text.size(), number.value, number.style, number.digits).ptr);
    for (size_t length = digits.size(); length < number.width; ++length) *this << ' ';
    return *this << digits;
}

Output& Output::write_long(std::string_view bytes) {
    drain();
    if (bytes.size() <= room()) return *this << bytes;
    hand_over(bytes);
    return *this;
}

void Output::hand_over(std::string_view bytes) {
    if (text_ != nullptr) {
        text_->append(bytes);
    } else if (gzfwrite(bytes.data(), 1, bytes.size(), file_) < bytes.size()) {
        fail_with_errno();
    }
}

void Output::drain() {
    hand_over({buffer_.data(), std::exchange(next_, buffer_.data())});
}

void Output::flush() {
    drain();
    if (file_ != nullptr && gzflush(file_, Z_SYNC_FLUSH) != Z_OK) fail_with_errno();
}

void Output::commit() {
    drain();
    if (file_ != nullptr && gzclose(std::exchange(file_, nullptr)) != Z_OK) fail_with_errno();
    if (!draft_path_.empty() && rename(draft_path_.c_str(), final_path_.c_str()) != 0) fail_with_errno();
    forget_draft(draft_path_.c_str());
    draft_path_.clear();
}

}  // namespace cavity
