#include "cavity/io/output.h"

#include <fcntl.h>
#include <fmt/compile.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <utility>

#include "cavity/base/fail.h"
#include "cavity/io/plumbing/drafts.h"
#include "cavity/io/plumbing/file_format.h"

namespace cavity {

using namespace io;

namespace {

/// Such a name stands for a stream that is already open, even where that leads to a regular file.
bool names_an_open_stream(std::string_view path) {
    return path == "/dev/stderr" || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

std::filesystem::path behind_links(std::filesystem::path path) {
    for (std::error_code error; is_symlink(path, error);) path = path.parent_path() / read_symlink(path);
    return path;
}

/// The device and the inode of a regular file, which all its names and links share. "-" is `stream`.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path, int stream) {
    struct stat status{};
    if ((path == "-" ? fstat(stream, &status) : stat(path.c_str(), &status)) != 0 || !S_ISREG(status.st_mode))
        return std::nullopt;
    return std::pair(status.st_dev, status.st_ino);
}

/// The canonical path of the file that writing to `path` would make or replace; empty if there is none.
std::filesystem::path destination_of(const std::string& path) {
    std::error_code error;
    const std::filesystem::file_type type = std::filesystem::status(path, error).type();
    if (path == "-" || path == "/dev/stdout" || names_an_open_stream(path)) return {};
    if (type != std::filesystem::file_type::regular && type != std::filesystem::file_type::not_found)
        return {};
    return weakly_canonical(absolute(behind_links(path), error), error);
}

void discard_draft(const std::string& path) {
    if (path.empty()) return;
    unlink(path.c_str());
    forget_draft(path.c_str());
}

}  // namespace

Output::Output(const std::string& path) : path_(path) {
    descriptor_ = open_destination();
    if (descriptor_ < 0) fail_with_errno();
    file_ = gzdopen(descriptor_, is_gzip_path(path) ? "wb1" : "wbT");  // 1: the fastest; T: none.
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

void Output::close_file() {
    drain();
    if (file_ == nullptr) return;
    if (is_durable_ && replaces_a_file() && (gzflush(file_, Z_FINISH) != Z_OK || fsync(descriptor_) != 0))
        fail_with_errno();
    if (gzclose(std::exchange(file_, nullptr)) != Z_OK) fail_with_errno();
}

/// Returns the output whose draft could not be renamed, if there is one, after undoing the others.
Output* Output::rename_drafts(std::span<Output* const> outputs) {
    if (outputs.empty()) return nullptr;
    Output& first = *outputs.front();
    if (!first.replaces_a_file()) return rename_drafts(outputs.subspan(1));
    const char* const target = first.final_path_.c_str();
    const std::string spare = first.draft_path_ + ".old";
    const bool is_new = outputs.size() > 1 && link(target, spare.c_str()) != 0 && errno == ENOENT;
    const bool is_renamed = rename(first.draft_path_.c_str(), target) == 0;
    Output* const failed = is_renamed ? rename_drafts(outputs.subspan(1)) : &first;
    const int cause = errno;
    if (is_renamed && failed != nullptr) is_new ? unlink(target) : rename(spare.c_str(), target);
    if (outputs.size() > 1) unlink(spare.c_str());
    errno = cause;
    return failed;
}

void Output::commit_together(std::span<Output* const> outputs) {
    for (Output* output : outputs) output->close_file();
    {
        const DraftsKept kept;
        if (const Output* failed = rename_drafts(outputs)) failed->fail_with_errno();
    }
    for (Output* output : outputs) {
        forget_draft(output->draft_path_.c_str());
        output->draft_path_.clear();
    }
}

void Output::commit() {
    commit_together(std::array{this});
}

std::string written_by(FunctionRef<void(Output&)> write) {
    std::string text;
    Output out(&text);
    write(out);
    out.commit();
    return text;
}

void check_outputs(std::span<const std::string> outputs, std::span<const std::string> inputs) {
    for (const std::string& output : outputs) {
        const auto identity = identity_of(output, STDOUT_FILENO);
        for (const std::string& input : inputs) {
            if (!identity || identity != identity_of(input, STDIN_FILENO)) continue;
            fail(
                "cannot write {}: it is also the input {}, which would be lost; give the result another name",
                output == "-" ? "to standard output" : output, input == "-" ? "<stdin>" : input);
        }
        const std::filesystem::path destination = destination_of(output);
        for (const std::string& other : outputs) {
            if (other == output || destination.empty() || destination != destination_of(other)) continue;
            fail("cannot write both {} and {}: they are one file", output, other);
        }
    }
}

}  // namespace cavity
