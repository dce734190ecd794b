#include "cavity/io/plumbing/tokenizer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "cavity/base/fail.h"
#include "cavity/base/text.h"
#include "cavity/io/plumbing/plain_text.h"
#include "cavity/io/plumbing/utf8.h"

namespace cavity::io {

namespace {

/// `from_chars`, which also takes a leading plus sign.
template <typename Number, typename... Format>
std::from_chars_result read_number(const char* begin, const char* end, Number& value, Format... format) {
    if (end - begin > 1 && begin[0] == '+' && begin[1] != '-') ++begin;
    return std::from_chars(begin, end, value, format...);
}

template <typename Number, typename... Format>
bool read_whole_number(std::string_view text, Number& value, Format... format) {
    const char* begin = text.data();
    const char* end = begin + text.size();
    const auto [stop, error] = read_number(begin, end, value, format...);
    return error == std::errc() && stop == end;
}

}  // namespace

Tokenizer::Tokenizer(std::string_view text, std::string name, const Syntax& syntax)
    : name_(std::move(name)), syntax_(syntax) {
    const auto classify = [&](std::string_view characters, Class type) {
        for (const unsigned char c : characters) classes_[c] = type;
    };
    classify(" \t\v\f\x1a", kSpace);  // 0x1a ends a DOS file.
    classify("\r\n", syntax.lines ? kLineEnd : kSpace);
    classify(syntax.separators, kSpace);
    classify(syntax.punctuation, kPunctuation);
    if (syntax.quotes) classify("\"", kQuote);
    if (syntax.block_comments) classify("/", kMaybeComment);
    classify(syntax.line_comment.substr(0, 1), syntax.line_comment.size() == 1 ? kComment : kMaybeComment);
    restart(text, 1);
}

void Tokenizer::restart(std::string_view text, size_t first_line) {
    text = plain_text(text, name_);
    begin_ = next_ = text.data();
    end_ = begin_ + text.size();
    first_line_ = first_line;
}

bool Tokenizer::starts_comment(const char* place) const {
    const std::string_view rest(place, end_);
    return (!syntax_.line_comment.empty() && rest.starts_with(syntax_.line_comment)) ||
           (syntax_.block_comments && rest.starts_with("/*"));
}

void Tokenizer::skip_comments() {
    while (next_ != end_) {
        const Class type = class_of(*next_);
        if (type == kSpace) {
            ++next_;
        } else if ((type != kComment && type != kMaybeComment) || !starts_comment(next_)) {
            return;
        } else if (syntax_.block_comments && remaining().starts_with("/*")) {
            const size_t close = remaining().find("*/", 2);
            if (close == std::string_view::npos) fail_at(next_ - begin_, "this comment is never closed");
            next_ += close + 2;
        } else {
            rest_of_line();
        }
    }
}

bool Tokenizer::next_line() {
    while (at_end() && next_ != end_) ++next_;
    return next_ != end_;
}

std::string_view Tokenizer::rest_of_line() {
    const char* start = next_;
    next_ = std::find_if(next_, end_, [](char c) { return c == '\n' || c == '\r'; });
    return {start, next_};
}

std::string_view Tokenizer::peek() {
    if (at_end()) return {};
    const char* stop = next_ + 1;
    if (class_of(*next_) == kQuote) {
        while (stop != end_ && *stop != '"') stop += *stop == '\\' && stop + 1 != end_ ? 2 : 1;
        if (stop == end_) fail_at(next_ - begin_, "this quote is never closed");
        ++stop;
    } else if (class_of(*next_) != kPunctuation) {
        while (!ends_word(stop)) ++stop;
    }
    return {next_, stop};
}

std::string_view Tokenizer::token(std::string_view what) {
    const std::string_view found = peek();
    if (found.empty()) fail_expecting(what);
    next_ += found.size();
    return found;
}

std::string Tokenizer::name(std::string_view what) {
    if (at_punctuation()) fail_expecting(what);
    const std::string_view found = token(what);
    if (class_of(found[0]) != kQuote) return to_utf8(found);
    std::string bytes;
    for (size_t i = 1; i + 1 < found.size(); ++i) {
        if (found[i] == '\\' && (found[i + 1] == '"' || found[i + 1] == '\\')) ++i;
        bytes += found[i];
    }
    return to_utf8(bytes);
}

bool Tokenizer::accept(std::string_view keyword) {
    if (at_end() || (*next_ | ' ') != (keyword[0] | ' ') || !equal_ignoring_case(peek(), keyword))
        return false;
    next_ += keyword.size();
    return true;
}

void Tokenizer::expect(std::string_view keyword) {
    if (!accept(keyword)) fail_expecting(quote_input(keyword));
}

void Tokenizer::expect_end() {
    if (!at_end()) fail_expecting(syntax_.lines ? "the end of the line" : "the end of the file");
}

int64_t Tokenizer::signed_integer(std::string_view what) {
    const auto most = static_cast<int64_t>(kAnyInteger);
    return unusual_integer(what, -most, most);
}

int64_t Tokenizer::unusual_integer(std::string_view what, int64_t least, int64_t most) {
    const std::string_view found = peek();
    int64_t value = 0;
    if (!read_whole_number(found, value) || value < least) fail_expecting(what);
    if (value > most) fail_expecting(fmt::format("{} (at most {})", what, most));
    next_ += found.size();
    return value;
}

std::optional<double> Tokenizer::try_long_number() {
    double value = 0;
    const auto [stop, error] = read_number(next_, end_, value);
    if (error != std::errc() || !ends_word(stop)) return std::nullopt;
    next_ = stop;
    return value;
}

double Tokenizer::out_of_range_number(std::string_view what) {
    const std::string_view found = peek();
    const std::optional<double> log = log_of_decimal(found.substr(found.starts_with('-') ? 1 : 0));
    if (!log) fail_expecting(what);
    if (*log > 0) fail_at(position(), quote_input(found) + " is too large for float64");
    next_ += found.size();
    return 0;
}

std::string Tokenizer::where(size_t position) const {
    size_t line = first_line_;
    size_t column = 1;
    for (const char* place = begin_; place != std::min(begin_ + position, end_); ++place) {
        if (*place == '\n' || (*place == '\r' && (place + 1 == end_ || place[1] != '\n'))) {
            ++line;
            column = 1;
        } else if ((*place & 0xC0) != 0x80) {
            ++column;
        }
    }
    return fmt::format("{}:{}:{}", name_, line, column);
}

void Tokenizer::fail_at(size_t position, std::string_view cause) const {
    fail("{}: {}", where(position), cause);
}

void Tokenizer::fail_expecting(std::string_view what) {
    const std::string_view found = peek();
    const char* ending = next_ == end_ && !syntax_.lines ? "the file ends" : "the line ends";
    fail_at(position(),
            fmt::format("expected {}, but {}", what, found.empty() ? ending : "got " + quote_input(found)));
}

void Tokenizer::rethrow_at(size_t position) const {
    try {
        throw;
    } catch (const LimitError& error) {
        fail<LimitError>("{}: {}", where(position), error.what());
    } catch (const InputError& error) {
        fail_at(position, error.what());
    }
}

std::optional<double> log_of_decimal(std::string_view text) {
    // Given "nan", libstdc++ 12 reads a long double up to the next zero byte, wherever the text ends.
    if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
    const size_t e = std::min(text.find_first_of("eE"), text.size());
    long double mantissa = 0;
    long double exponent = 0;
    if (!read_whole_number(text.substr(0, e), mantissa, std::chars_format::fixed)) return std::nullopt;
    if (e < text.size() && !read_whole_number(text.substr(e + 1), exponent, std::chars_format::fixed)) {
        return std::nullopt;
    }
    const auto log = static_cast<double>(std::log(mantissa) + exponent * std::numbers::ln10_v<long double>);
    return std::isfinite(log) && exponent == std::floor(exponent) ? std::optional(log) : std::nullopt;
}

}  // namespace cavity::io
