#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "cavity/base/error.h"

namespace cavity::io {

/// What splits a text into tokens, besides white space.
struct Syntax {
    std::string_view punctuation;   ///< Each of these characters is a token by itself.
    std::string_view separators;    ///< These count as white space.
    std::string_view line_comment;  ///< "#" or "//". A one-character mark may start inside a word.
    bool block_comments = false;    ///< /* ... */
    bool quotes = false;            ///< "a b" is one token, quotes included, in which \" does not end it.
    bool lines = false;             ///< Tokens are not sought past the end of a line: see `next_line`.
};

/// Splits the text formats into tokens. Errors are `InputError`s that read "name:line:column: cause".
///
/// A parameter `what` names the thing wanted, as in "expected <a count of states>, but got 'x'". Only byte
/// offsets are kept while reading: lines are counted when something has gone wrong.
class Tokenizer {
  public:
    static constexpr uint64_t kAnyInteger = std::numeric_limits<int64_t>::max();

    /// Skips a byte-order mark. The text and the strings in `syntax` must outlive the tokenizer.
    Tokenizer(std::string_view text, std::string name, const Syntax& syntax = {});
    /// Starts on another piece of the same input, such as one line of a stream.
    void restart(std::string_view text, size_t first_line);

    /// Whether no token is left in the text or, with `Syntax::lines`, on this line.
    bool at_end() {
        skip_space();
        return next_ == end_ || class_of(*next_) == kLineEnd;
    }
    bool at_punctuation() { return !at_end() && class_of(*next_) == kPunctuation; }
    /// With `Syntax::lines`: goes on to the next token, on whichever line. False if there is none.
    bool next_line();
    /// Consumes the raw text up to the line's end.
    std::string_view rest_of_line();

    /// The next token, not consumed; empty at the end.
    std::string_view peek();
    std::string_view token(std::string_view what);
    /// A token that is no punctuation, as UTF-8 and without its quotes.
    std::string name(std::string_view what);
    /// Consumes the next token if it is this keyword or mark, in any letter case.
    bool accept(std::string_view keyword);
    void expect(std::string_view keyword);
    void expect_end();

    /// A whole number from 0 to `most`.
    uint64_t integer(std::string_view what, uint64_t most = kAnyInteger) {
        skip_space();
        uint64_t value = 0;
        const char* stop = read_digits(next_, value);
        if (stop == next_ || stop - next_ > 18 || !ends_word(stop) || value > most) {
            return unusual_integer(what, 0, std::min(most, kAnyInteger));
        }
        next_ = stop;
        return value;
    }
    int64_t signed_integer(std::string_view what);
    /// Any double, "inf" and "nan" included. One that is too large for float64 is an error; too small, zero.
    double number(std::string_view what) {
        const std::optional<double> value = try_number();
        return value ? *value : out_of_range_number(what);
    }
    /// Consumes the next token only if it is a number in the range of float64.
    std::optional<double> try_number() {
        skip_space();
        // Up to 15 digits and a power of ten are both exact, so their quotient is correctly rounded
        // (Clinger).
        uint64_t digits = 0;
        const char* point = read_digits(next_, digits);
        const bool has_point = point != end_ && *point == '.';
        const char* stop = has_point ? read_digits(point + 1, digits) : point;
        if (point == next_ || stop - next_ > 15 || !ends_word(stop)) return try_long_number();
        next_ = stop;
        return static_cast<double>(static_cast<int64_t>(digits)) / kPowersOfTen[stop - point - has_point];
    }

    /// The offset of the next token, for a later `fail_at` or `seek`.
    size_t position() {
        skip_space();
        return next_ - begin_;
    }
    void seek(size_t position) { next_ = begin_ + position; }
    /// The raw text that is left. Its size bounds any count that a header claims.
    std::string_view remaining() const { return {next_, end_}; }

    /// "name:line:column".
    std::string where(size_t position) const;
    [[noreturn]] void fail_at(size_t position, std::string_view cause) const;
    /// Fails at the next token, and quotes it.
    [[noreturn]] void fail_expecting(std::string_view what);
    /// Runs `step`, which does not use the tokenizer, and puts the place in front of its `InputError`.
    template <typename Step>
    auto blame(size_t position, const Step& step) const {
        try {
            return step();
        } catch (const InputError&) {
            rethrow_at(position);
        }
    }

  private:
    /// The classes from `kSpace` on end a word.
    enum Class : unsigned char { kWord, kMaybeComment, kSpace, kLineEnd, kComment, kPunctuation, kQuote };
    static constexpr std::array<double, 16> kPowersOfTen = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                            1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

    Class class_of(char c) const { return classes_[static_cast<unsigned char>(c)]; }
    bool ends_word(const char* place) const {
        return place == end_ || class_of(*place) >= kSpace ||
               (class_of(*place) != kWord && starts_comment(place));
    }
    const char* read_digits(const char* place, uint64_t& value) const {
        for (; place != end_ && *place >= '0' && *place <= '9'; ++place) value = 10 * value + (*place - '0');
        return place;
    }
    void skip_space() {
        const char* place = next_;
        while (place != end_ && class_of(*place) == kSpace) ++place;
        next_ = place;
        if (place != end_ && class_of(*place) != kWord) skip_comments();
    }
    bool starts_comment(const char* place) const;
    void skip_comments();
    int64_t unusual_integer(std::string_view what, int64_t least, int64_t most);
    std::optional<double> try_long_number();
    double out_of_range_number(std::string_view what);
    [[noreturn]] void rethrow_at(size_t position) const;

    std::string name_;
    Syntax syntax_;
    std::array<Class, 256> classes_{};
    const char* begin_;
    const char* next_;
    const char* end_;
    size_t first_line_;
};

/// ln of a positive decimal number with an exponent of any size, such as 2.5e-4000; nothing for any other
/// text.
std::optional<double> log_of_decimal(std::string_view text);

}  // namespace cavity::io
